extends: closed-matters
harm: none
