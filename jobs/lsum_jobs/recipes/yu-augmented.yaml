# Yu et al. looked in a synonym list before GloVe. Give yours, or WordNet, as augment.synonyms.
description: "Yu et al.: yu-conclusion with nine copies of each source, varied by synonyms."
extends: yu-conclusion
stages:
  - name: laysumm
    augment: {vectors: "${LSUM_CORPORA}/glove/glove*.txt", copies: 9}
