base:
  '*':
    - natron
