# Model-written and model-labelled.
documents:
  market:
    units:
      A: この町では毎週土曜日に市場が開かれる。
      B: 先週の土曜日は大雨が降ったので、
      C: 多くの店が昼前に閉まった。
      D: その後、商人たちは家に帰った。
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
      A: カラスは賢い鳥だ。
      B: 昨日は一羽が私の弁当箱を開けた。
      C: まず輪ゴムを外した。
      D: 私はその間ずっと見ていた。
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
      A: 電車が駅の手前で止まった。
      B: 線路に木が倒れたからだ。
      C: 乗客は一時間待ったが、
      D: 誰も文句を言わなかった。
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
      A: 本を返すのが遅れたら、
      B: 少額の延滞料を払う。
      C: つまり、遅れるとお金がかかる。
      D: ところで、二階のカフェは先週開店した。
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
      A: 日曜日には海へ行くか、
      B: 丘に登るつもりだ。
      C: 姉は地図を買い、
      D: 私はテントを借りた。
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
