/* The MPS2 has 4 MB of each. Claiming less keeps the firmware honest about what a small chip offers. */
MEMORY
{
    FLASH : ORIGIN = 0x00000000, LENGTH = 512K
    RAM   : ORIGIN = 0x20000000, LENGTH = 256K
}
