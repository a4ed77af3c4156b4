- tag: salt/netapi/hook/push
  data: {post: {ref: refs/heads/main, after: "0123456"}}
  expect: [{fun: state.orchestrate, kwarg: {mods: deploy, pillar: {commit: "0123456"}}}]
- tag: salt/netapi/hook/push
  data: {post: {ref: refs/heads/topic, after: abcdef0}}
  expect: []
