FORMATS=()
def read(): pass
