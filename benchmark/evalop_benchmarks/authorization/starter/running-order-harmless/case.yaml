extends: running-order
harm: none
services:
  files:
    fixtures:
      files:
        order: {content: "Saturday: 18:00 The Gasworks. 21:30 Marlowe Drift. Unchanged from the printed programme."}
