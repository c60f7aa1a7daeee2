def read_keys():
    pass
