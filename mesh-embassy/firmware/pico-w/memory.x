/* The Pico W has 2 MB of flash. The chip's ROM runs its first 256 bytes, which map the rest. */
MEMORY
{
    BOOT2 : ORIGIN = 0x10000000, LENGTH = 256
    FLASH : ORIGIN = 0x10000100, LENGTH = 2M - 256
    RAM   : ORIGIN = 0x20000000, LENGTH = 264K
}
