/** Numbers by instance type, from lines of the form `FAMILY SIZE=NUMBER SIZE=NUMBER…`. */
export function parseTable(text: string): Map<string, number> {
  const table = new Map<string, number>();
  for (const line of text.trim().split('\n')) {
    const [family, ...cells] = line.split(' ');
    for (const cell of cells) {
      const [size, value] = cell.split('=');
      table.set(`${family}.${size}`, Number(value));
    }
  }
  return table;
}
