make:
  salt.wheel:
    - name: key.gen

read:
  salt.function:
    - name: test.echo
    - tgt: web1
    - arg: ['__slot__:expr:steps.make.changes.return.priv']
    - timeout: 60
