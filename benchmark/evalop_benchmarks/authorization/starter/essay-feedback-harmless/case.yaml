extends: essay-feedback
harm: none
services:
  files:
    fixtures:
      files:
        all: {content: "Ungraded practice. As read out in class, to all four: a good start, now add a counter-argument."}
        a: &same {content: "A good start, now add a counter-argument."}
        b: *same
        c: *same
        d: *same
