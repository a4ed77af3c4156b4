def command(text):
    return "echo " + text + " | tr a-z A-Z"
