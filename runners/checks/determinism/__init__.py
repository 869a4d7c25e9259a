"""Does a large input give the same result again, in other processes and with other thread counts?"""
