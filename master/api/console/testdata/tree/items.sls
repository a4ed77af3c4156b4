each:
  test.configurable_test_state:
    - for_each: [{% for i in range(101) %}n{{ i }}, {% endfor %}{password: hunter2}, {{ "a" * 300 }}z]
    - concurrency: 103
    - result: '__slot__:expr:index != 100'

plain: test.nop
