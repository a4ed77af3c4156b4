def serialize(data, separator="="):
    return "\n".join(f"{key}{separator}{value}" for key, value in data.items())


def deserialize(text, separator="="):
    return dict(line.split(separator, 1) for line in text.splitlines())
