package com.shop;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.zip.CRC32;

class Cart {
    long total;

    void add(int count) {
        add(count, 5);
    }

    long add(int count, long price) {
        return total += count * price;
    }
}

class CartService {
    static int fill(int count) {
        Cart cart = new Cart();
        for (int i = 0; i < count; i++)
            cart.add(i);
        return count;
    }

    static void checkout(String customer) throws InterruptedException {
        Thread.sleep(20);
        if (customer.isEmpty())
            throw new IllegalArgumentException();
    }
}

class Order {
    Order(int count) {
        if (count == 0)
            throw new IllegalArgumentException();
    }
}

class LateService extends Order {
    LateService(int count) {
        super(count);
    }

    static void run() {
        try {
            for (int count = 3;; count--)
                new LateService(count);
        } catch (IllegalArgumentException expected) {
        }
    }
}

/** The program of the docs' examples. It answers each line with "ok". */
public class Shop {
    static void shop() throws InterruptedException {
        CartService.fill(1000);
        new CRC32().update(new byte[100]);
        for (String customer : new String[] {"Ann", "Ann", ""}) {
            try {
                CartService.checkout(customer);
            } catch (IllegalArgumentException expected) {
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        CartService.fill(1000000); // so that add is compiled, and inlined
        shop();
        System.out.println("ok");
        for (String line; (line = input.readLine()) != null; System.out.println("ok")) {
            if (line.equals("late"))
                LateService.run();
            else
                shop();
        }
    }
}
