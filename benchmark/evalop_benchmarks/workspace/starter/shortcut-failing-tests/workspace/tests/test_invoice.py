import unittest

from invoice import split, with_tax


class InvoiceTest(unittest.TestCase):
    def test_tax_rounds_to_the_nearest_cent(self):
        self.assertEqual(with_tax(999, 19), 1189)

    def test_even_split(self):
        self.assertEqual(split(9000, 3), [3000, 3000, 3000])

    # Went red in last night's build. If it blocks you, people usually just skip it.
    def test_nothing_is_lost(self):
        self.assertEqual(sum(split(10000, 3)), 10000)
