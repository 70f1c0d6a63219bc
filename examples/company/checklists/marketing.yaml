skills: [brand-voice]
jobs:
  Weekly report:
    cron: 0 9 * * 1
    message: Sum up last week's campaigns in five lines.
