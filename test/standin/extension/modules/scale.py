def maker():
    return "the extension"
