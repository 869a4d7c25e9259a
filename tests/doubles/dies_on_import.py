import os

os.write(2, b"libacme.so: driver too old\n")
os.abort()
