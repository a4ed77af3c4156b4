natron:
  version: 1.0.0
  # What "natron key -F" shows for natron.pub.
  finger: 'put:the:fingerprint:here'
