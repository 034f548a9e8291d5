name: ncg
description: Lines of papers on natural language processing, sorted by the kind of contribution that they state.
negative: none
labels:
  none: States no contribution of the paper, such as background, earlier work, a formula or a heading.
  research-problem: Names the task or the problem that the paper works on.
  approach: Outlines the paper's idea or strategy for the problem.
  model: Describes the system or architecture that the paper proposes.
  code: Says where the paper's code can be had.
  dataset: Describes a data set that the paper itself introduces.
  experimental-setup: Gives the hardware, software and settings of the experiments.
  hyperparameters: Gives settings of the model or its training, such as sizes and rates.
  baselines: Names or describes a system that the paper compares with.
  experiments: Reports how one of several experiments was done, or what it showed.
  tasks: Describes one of the tasks that the paper evaluates on, or its outcome.
  results: Reports how well the proposed system did.
  ablation-analysis: Reports what happens when a part of the system is removed or changed.
