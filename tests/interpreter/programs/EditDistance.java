// run: between [k,i,t,t,e,n] [s,i,t,t,i,n,g]
class EditDistance {
    static short between(char[] from, char[] to) {
        short[] above = new short[to.length + 1], row = new short[to.length + 1];
        for (short j = 0; j <= to.length; j++)
            row[j] = j;
        for (char letter : from) {
            System.arraycopy(row, 0, above, 0, row.length);
            row[0]++;
            for (int j = 1; j <= to.length; j++) {
                int replaced = above[j - 1] + (letter == to[j - 1] ? 0 : 1);
                row[j] = (short) Math.min(replaced, Math.min(above[j], row[j - 1]) + 1);
            }
        }
        return row[to.length];
    }
}
