def get_zone(**kwargs):
    return "Salt's zone"
