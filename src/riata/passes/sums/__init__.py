"""Sums over rows that merge across parts, from which every reported figure follows."""
