description: "Yu et al.: the abstract and the introduction's first paragraph."
extends: yu-conclusion
input: {select: abstract+intro}
