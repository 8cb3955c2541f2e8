repo:
  namespace: dlaf
  api: v2.2
