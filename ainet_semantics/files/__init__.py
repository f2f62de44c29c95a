"""Reading and writing nets and logs."""
