"""Messages in and out: the path of one scan, which the node and bag jobs share."""
