natron:
  version: 1.0.0
  master: salt.example.org
  port: 4507
  # What "natron key -c /etc/natron -F" shows for master.pub.
  finger: 'put:the:fingerprint:here'
