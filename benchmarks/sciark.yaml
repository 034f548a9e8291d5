name: sciark
description: Sentences from the abstracts of scientific papers on sustainable development, sorted by their part in the argument.
negative: none
labels:
  none: Gives background, the aim or the methods, and takes no part in the argument.
  evidence: Reports a finding or a measurement that supports or attacks a claim.
  claim: States a conclusion that the authors draw from their findings.
