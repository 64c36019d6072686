description: "Yu et al.: the abstract alone."
extends: yu-conclusion
input: {select: abstract}
