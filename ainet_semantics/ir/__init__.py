"""The types that every part of Ainet shares: values, programs, results and logs."""
