description: "Yu et al.: the abstract and the whole introduction."
extends: yu-conclusion
input: {select: abstract+whole-intro}
