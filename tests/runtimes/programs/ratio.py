# heavy does three times the work of light. Runs for the seconds of processor time given.
import sys
import time


def heavy(total):
    for i in range(30000):
        total = (total * 31 + i) & 0xFFFF
    return total


def light(total):
    for i in range(10000):
        total = (total * 31 + i) & 0xFFFF
    return total


def driver(end):
    while time.process_time() < end:
        light(heavy(1))


driver(time.process_time() + float(sys.argv[1]))
print("done")
