def maker():
    return "Salt"
