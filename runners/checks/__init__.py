"""What is asked of a case: is it right, does it repeat, and how long does it take?"""
