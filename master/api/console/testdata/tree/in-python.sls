#!py
def run():
    open(data["path"], "w").close()
    return {}
