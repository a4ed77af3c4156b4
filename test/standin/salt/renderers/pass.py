def render(data, saltenv="base", sls="", **kwargs):
    if isinstance(data, dict):
        return {key: render(item) for key, item in data.items()}
    if isinstance(data, list):
        return [render(item) for item in data]
    return data[len("pass:"):].upper() if str(data).startswith("pass:") else data
