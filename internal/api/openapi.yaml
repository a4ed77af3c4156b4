openapi: 3.0.3
info: {title: Natron, version: "1"}
paths: {}
