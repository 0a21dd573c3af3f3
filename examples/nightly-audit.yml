version: 4
description: Audit the last day's commits each night
uses: ./audit.md
inputs:
  notify: { type: string, default: tee -a audit.log }
schedule: "17 3 * * *"
