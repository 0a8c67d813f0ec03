// run: fnv [104,105,-1,-128,127]
// run: crc [49,50,51,52,53,54,55,56,57]
// run: text [S,t,u,b,é,€]
// run: mix -9223372036854775808
class Hashing {
    static long fnv(byte[] bytes) {
        long hash = 0xcbf29ce484222325L;
        for (byte b : bytes)
            hash = (hash ^ (b & 0xff)) * 0x100000001b3L;
        return hash;
    }

    static int crc(byte[] bytes) {
        int crc = -1;
        for (byte b : bytes) {
            crc ^= b & 0xff;
            for (int bit = 0; bit < 8; bit++)
                crc = crc >>> 1 ^ -(crc & 1) & 0xedb88320;
        }
        return ~crc;
    }

    static int text(char[] letters) {
        int hash = 0;
        for (char letter : letters)
            hash = 31 * hash + letter;
        return hash;
    }

    static long mix(long x) {
        x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
        x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
        return x ^ x >>> 31;
    }
}
