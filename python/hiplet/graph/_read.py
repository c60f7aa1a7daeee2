FORMATS = ()


def read():
    pass
