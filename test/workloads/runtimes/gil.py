# gil SECONDS: two threads compute, so each waits for the interpreter lock half of the time.
import sys, threading, time

def crunch(end):
    while time.monotonic() < end:
        sum(range(1000))

end = time.monotonic() + float(sys.argv[1])
threads = [threading.Thread(target=crunch, args=(end,)) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
