# Model-written and model-labelled.
documents:
  market:
    units:
      A: The town holds a market every Saturday.
      B: Last Saturday it rained hard,
      C: so most stalls closed before noon.
      D: The traders then went home.
    pairs:
      A-B:
        discourse: BACKGROUND(A, B)
        temporal: SUBSUMPTION(A, B)
        situational: SUBSUMPTION_SITU(A, B)
      B-C:
        discourse: EXPLANATION(B, C)
        temporal: SUBSUMPTION(B, C)
        situational: SAME_SITU(B, C)
      C-D:
        discourse: NARRATION(C, D)
        temporal: PRECEDENCE(C, D)
        situational: SAME_SITU(C, D)
  crows:
    units:
      A: Crows are clever birds.
      B: Yesterday one opened my lunch box.
      C: It first pulled off the rubber band.
      D: I watched it the whole time.
    pairs:
      A-B:
        discourse: INSTANCE(A, B)
        temporal: SUBSUMPTION(A, B)
        situational: SUBSUMPTION_SITU(A, B)
      B-C:
        discourse: ELABORATION(B, C)
        temporal: SUBSUMPTION(B, C)
        situational: SAME_SITU(B, C)
      B-D:
        discourse: PARALLEL(B, D)
        temporal: SIMULTANEOUS(B, D)
        situational: SAME_SITU(B, D)
  train:
    units:
      A: The train stopped outside the station.
      B: A tree had fallen on the line.
      C: The passengers waited for an hour,
      D: but nobody complained.
    pairs:
      A-B:
        discourse: EXPLANATION(B, A)
        temporal: PRECEDENCE(B, A)
        situational: SAME_SITU(A, B)
      A-C:
        discourse: NARRATION(A, C)
        temporal: PRECEDENCE(A, C)
        situational: SAME_SITU(A, C)
      C-D:
        discourse: CONTRAST(C, D)
        temporal: SIMULTANEOUS(C, D)
        situational: SAME_SITU(C, D)
  library:
    units:
      A: If you return a book late,
      B: you pay a small fine.
      C: In other words, being late costs money.
      D: By the way, the café upstairs opened last week.
    pairs:
      A-B:
        discourse: CONSEQUENCE(A, B)
        temporal: PRECEDENCE(A, B)
        situational: SAME_SITU(A, B)
      B-C:
        discourse: RESTATEMENT(B, C)
        temporal: NO_TEMP_REL(B, C)
        situational: SAME_SITU(B, C)
      C-D:
        discourse: CHANGE(C, D)
        temporal: NO_TEMP_REL(C, D)
        situational: SUBSUMPTION_SITU(C, D)
  holiday:
    units:
      A: On Sunday we will go to the sea,
      B: or we will climb the hill.
      C: My sister bought a map,
      D: and I borrowed a tent.
    pairs:
      A-B:
        discourse: ALTERNATION(A, B)
        temporal: NO_TEMP_REL(A, B)
        situational: SAME_SITU(A, B)
      B-C:
        discourse: EXPLANATION(B, C)
        temporal: PRECEDENCE(C, B)
        situational: SAME_SITU(B, C)
      C-D:
        discourse: NARRATION(C, D)
        temporal: TEMP_REL(C, D)
        situational: SAME_SITU(C, D)
