int slot(int digit)
{
	return digit & 15;
}
