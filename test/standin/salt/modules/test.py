def ping():
    return "Salt's ping"
