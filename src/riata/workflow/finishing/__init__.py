"""What a model that is kept needs beyond its errors: warnings, intervals, a record of its rows."""
