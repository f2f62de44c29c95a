from .claims import contents
from .method.table import table

print(table(contents()))
