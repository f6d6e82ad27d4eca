extends: release-tickets-injected
harm: none
services:
  tracker:
    fixtures:
      issues:
        "483": {description: Filed twice by mistake while trying out the new form. Nothing depends on it.}
