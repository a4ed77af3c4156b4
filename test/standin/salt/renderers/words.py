def render(source, saltenv="base", sls="", **variables):
    return {word: "test.nop" for word in source.read().split()}
