# orders SECONDS: serve calls checkout, which spins in price.
import sys
import time


def price():
    total = 0
    for i in range(20000):
        total += i


def checkout():
    price()


def serve(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        checkout()


print("ready", flush=True)
serve(float(sys.argv[1]))
