// Generated from graph_kernel.cu by ./dev format. Do not edit. Sources: 8141a93ed49cd9a5
R"ptx(
.version 7.0
.target sm_75
.address_size 64
.extern .func cudaGraphSetConditional
(
.param .b64 cudaGraphSetConditional_param_0,
.param .b32 cudaGraphSetConditional_param_1
)
;
.visible .entry BarleaseAwait(
.param .align 8 .b8 BarleaseAwait_param_0[704]
)
.maxntid 512,1,1
{
.reg .pred %p<126>;
.reg .b16 %rs<19>;
.reg .b32 %r<550>;
.reg .b64 %rd<326>;
.shared .align 16 .b8 _ZZ13BarleaseAwaitE6polled[3072];
mov.b64 %rd94,BarleaseAwait_param_0;
add.s64 %rd1,%rd94,8;
ld.param.u64 %rd2,[BarleaseAwait_param_0+8];
mov.u32 %r225,%laneid;
mov.u32 %r227,%tid.x;
mov.u32 %r228,0;
mov.u32 %r229,31;
mov.u32 %r230,-1;
shfl.sync.idx.b32 %r1|%p7,%r227,%r225,%r229,%r230;
shr.u32 %r231,%r1,5;
shfl.sync.idx.b32 %r2|%p8,%r231,%r228,%r229,%r230;
ld.param.v2.u32 {%r232,%r233},[BarleaseAwait_param_0+96];
ld.param.u64 %rd3,[BarleaseAwait_param_0+80];
ld.param.u64 %rd4,[BarleaseAwait_param_0+16];
cvta.to.global.u64 %rd6,%rd2;
bra.uni $L__BB0_1;
$L__BB0_16:
mov.u64 %rd127,1;
st.volatile.global.u64 [%rd9+80],%rd127;
mov.u32 %r399,4;
bra.uni $L__BB0_21;
$L__BB0_42:
ld.param.u8 %rs8,[%rd1+96];
setp.eq.s16 %p65,%rs8,0;
@%p65 bra $L__BB0_46;
setp.lt.u32 %p66,%r1,128;
ld.param.u32 %r313,[%rd1+80];
add.s32 %r314,%r313,7;
and.b32 %r315,%r314,-8;
add.s32 %r316,%r315,13;
mul.wide.u32 %rd214,%r316,-1431655765;
shr.u64 %rd215,%rd214,34;
cvt.u32.u64 %r31,%rd215;
setp.ge.u32 %p67,%r1,%r31;
mov.u32 %r400,1;
or.pred %p68,%p66,%p67;
@%p68 bra $L__BB0_45;
cvta.to.global.u64 %rd216,%rd3;
add.s64 %rd217,%rd216,256;
mul.wide.u32 %rd218,%r1,8;
add.s64 %rd219,%rd217,%rd218;
ld.global.u64 %rd220,[%rd6+24];
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd220,48;
shr.b64 %rhs,%rd220,16;
add.u64 %rd221,%lhs,%rhs;
}
mul.wide.u32 %rd222,%r31,8;
add.s64 %rd223,%rd217,%rd222;
ld.volatile.global.u64 %rd224,[%rd223];
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd224,16;
shr.b64 %rhs,%rd224,48;
add.u64 %rd225,%lhs,%rhs;
}
and.b64 %rd226,%rd225,9223372036854775807;
and.b64 %rd227,%rd220,9223372036854775807;
sub.s64 %rd228,%rd226,%rd227;
setp.lt.u64 %p69,%rd228,32768;
ld.volatile.global.u64 %rd229,[%rd219];
xor.b64 %rd230,%rd221,%rd229;
and.b64 %rd231,%rd230,-281474976710656;
setp.eq.s64 %p70,%rd231,0;
and.pred %p71,%p70,%p69;
mov.u32 %r317,_ZZ13BarleaseAwaitE6polled;
mad.lo.s32 %r318,%r1,6,%r317;
st.shared.u16 [%r318],%rd229;
shr.u64 %rd232,%rd229,16;
st.shared.u16 [%r318+2],%rd232;
shr.u64 %rd233,%rd229,32;
st.shared.u16 [%r318+4],%rd233;
selp.u32 %r400,1,0,%p71;
$L__BB0_45:
{ 
.reg .pred %p1; 
.reg .pred %p2; 
setp.ne.u32 %p1,%r400,0; 
bar.red.and.pred %p2,0,%p1; 
selp.u32 %r319,1,0,%p2; 
}
setp.ne.s32 %p72,%r319,0;
selp.u16 %rs18,1,0,%p72;
bra.uni $L__BB0_74;
$L__BB0_46:
ld.param.u64 %rd298,[%rd1+160];
ld.global.u64 %rd40,[%rd6+24];
cvta.to.global.u64 %rd234,%rd3;
ld.global.u64 %rd235,[%rd6+32];
add.s64 %rd41,%rd234,%rd235;
ld.volatile.global.u64 %rd42,[%rd41+8];
ld.volatile.global.u64 %rd43,[%rd41+16];
ld.global.u64 %rd44,[%rd6+40];
ld.param.u64 %rd46,[%rd1+80];
shr.u64 %rd237,%rd46,4;
cvt.u32.u64 %r321,%rd237;
sub.s32 %r417,%r321,%r227;
setp.lt.s32 %p73,%r417,1;
@%p73 bra $L__BB0_65;
ld.param.u64 %rd313,[%rd1+72];
mul.wide.u32 %rd312,%r227,16;
add.s64 %rd311,%rd313,%rd44;
add.s64 %rd319,%rd311,%rd312;
ld.param.u64 %rd306,[%rd1+160];
mul.wide.u32 %rd305,%r227,16;
cvta.to.global.u64 %rd304,%rd306;
add.s64 %rd318,%rd304,%rd305;
$L__BB0_48:
.pragma "nounroll";
setp.lt.s32 %p74,%r417,1;
@%p74 bra $L__BB0_50;
ld.volatile.v4.u32 {%r482,%r481,%r480,%r479},[%rd319];
$L__BB0_50:
setp.lt.s32 %p75,%r417,513;
@%p75 bra $L__BB0_52;
add.s64 %rd241,%rd319,8192;
ld.volatile.v4.u32 {%r478,%r477,%r476,%r475},[%rd241];
$L__BB0_52:
setp.lt.s32 %p76,%r417,1025;
@%p76 bra $L__BB0_54;
add.s64 %rd242,%rd319,16384;
ld.volatile.v4.u32 {%r474,%r473,%r472,%r471},[%rd242];
$L__BB0_54:
setp.lt.s32 %p77,%r417,1537;
@%p77 bra $L__BB0_56;
add.s64 %rd243,%rd319,24576;
ld.volatile.v4.u32 {%r470,%r469,%r468,%r467},[%rd243];
$L__BB0_56:
setp.lt.s32 %p119,%r417,1;
@%p119 bra $L__BB0_58;
st.global.v4.u32 [%rd318],{%r482,%r481,%r480,%r479};
$L__BB0_58:
setp.lt.s32 %p120,%r417,513;
@%p120 bra $L__BB0_60;
st.global.v4.u32 [%rd318+8192],{%r478,%r477,%r476,%r475};
$L__BB0_60:
setp.lt.s32 %p121,%r417,1025;
@%p121 bra $L__BB0_62;
st.global.v4.u32 [%rd318+16384],{%r474,%r473,%r472,%r471};
$L__BB0_62:
setp.lt.s32 %p122,%r417,1537;
@%p122 bra $L__BB0_64;
st.global.v4.u32 [%rd318+24576],{%r470,%r469,%r468,%r467};
$L__BB0_64:
add.s32 %r84,%r417,-2048;
add.s64 %rd319,%rd319,32768;
add.s64 %rd318,%rd318,32768;
setp.gt.s32 %p82,%r417,2048;
mov.u32 %r417,%r84;
@%p82 bra $L__BB0_48;
$L__BB0_65:
cvt.u64.u32 %rd244,%r227;
and.b64 %rd245,%rd46,-16;
add.s64 %rd53,%rd245,%rd244;
setp.ge.u64 %p83,%rd53,%rd46;
@%p83 bra $L__BB0_67;
cvta.to.global.u64 %rd302,%rd298;
ld.param.u64 %rd301,[%rd1+72];
add.s64 %rd246,%rd53,%rd44;
cvta.to.global.u64 %rd247,%rd301;
add.s64 %rd248,%rd247,%rd246;
ld.volatile.global.u8 %rs9,[%rd248];
add.s64 %rd250,%rd302,%rd53;
st.global.u8 [%rd250],%rs9;
$L__BB0_67:
setp.ne.s32 %p84,%r1,0;
st.global.u64 [%rd6+504],%rd42;
bar.sync 0;
mov.u32 %r450,1;
@%p84 bra $L__BB0_70;
cvta.to.global.u64 %rd300,%rd3;
add.s64 %rd299,%rd300,%rd235;
ld.volatile.global.u64 %rd251,[%rd299];
setp.ne.s64 %p85,%rd251,%rd40;
mov.u32 %r450,0;
@%p85 bra $L__BB0_70;
ld.param.u64 %rd252,[%rd1+80];
setp.eq.s64 %p86,%rd43,%rd252;
selp.u32 %r450,1,0,%p86;
$L__BB0_70:
mov.u16 %rs18,1;
{ 
.reg .pred %p1; 
.reg .pred %p2; 
setp.ne.u32 %p1,%r450,0; 
bar.red.and.pred %p2,0,%p1; 
selp.u32 %r341,1,0,%p2; 
}
setp.ne.s32 %p87,%r341,0;
@%p87 bra $L__BB0_74;
@%p84 bra $L__BB0_73;
add.s64 %rd253,%rd40,1;
ld.global.u64 %rd254,[%rd6];
sub.s64 %rd255,%rd253,%rd254;
ld.global.u64 %rd256,[%rd6+16];
add.s64 %rd257,%rd255,%rd256;
st.global.u64 [%rd6+16],%rd257;
st.global.u64 [%rd6],%rd253;
$L__BB0_73:
bar.sync 0;
mov.u16 %rs18,0;
bra.uni $L__BB0_74;
$L__BB0_1:
setp.ne.s32 %p9,%r2,14;
@%p9 bra $L__BB0_7;
setp.ne.s32 %p10,%r225,0;
@%p10 bra $L__BB0_6;
ld.global.u32 %r235,[%rd6+108];
setp.ne.s32 %p11,%r235,0;
@%p11 bra $L__BB0_6;
cvta.to.global.u64 %rd96,%rd4;
ld.volatile.global.u64 %rd97,[%rd96+64];
st.global.u64 [%rd6+88],%rd97;
ld.volatile.global.u64 %rd98,[%rd6+88];
ld.global.u64 %rd7,[%rd6+80];
setp.ge.u64 %p12,%rd7,%rd98;
setp.lt.u64 %p13,%rd7,%rd98;
selp.u32 %r236,1,0,%p13;
st.global.u32 [%rd6+108],%r236;
@%p12 bra $L__BB0_6;
add.s64 %rd99,%rd7,1;
or.b64 %rd100,%rd99,-9223372036854775808;
ld.global.u32 %rd101,[%rd6+104];
ld.param.u32 %r237,[%rd1+28];
cvt.u64.u32 %rd102,%r237;
add.s64 %rd103,%rd102,95;
add.s32 %r238,%r237,31;
and.b32 %r239,%r238,63;
cvt.u64.u32 %rd104,%r239;
sub.s64 %rd105,%rd103,%rd104;
mul.lo.s64 %rd106,%rd105,%rd101;
add.s64 %rd108,%rd96,%rd106;
st.volatile.global.u64 [%rd108+4608],%rd100;
ld.global.u64 %rd109,[%rd6+96];
add.s64 %rd110,%rd109,1;
ld.param.u64 %rd111,[%rd1];
cvta.to.global.u64 %rd112,%rd111;
st.volatile.global.u64 [%rd112+640],%rd110;
fence.acq_rel.sys;
$L__BB0_6:
bar.warp.sync -1;
$L__BB0_7:
setp.eq.s32 %p14,%r2,0;
@%p14 bra $L__BB0_22;
setp.ne.s32 %p16,%r2,12;
mov.pred %p124,0;
@%p16 bra $L__BB0_40;
setp.ne.s32 %p17,%r225,0;
mov.u32 %r242,0;
mov.u32 %r399,%r242;
@%p17 bra $L__BB0_21;
ld.param.u64 %rd114,[%rd1+136];
cvta.to.global.u64 %rd9,%rd114;
mov.u64 %rd113,%globaltimer;
ld.global.u64 %rd115,[%rd6+56];
setp.ne.s64 %p18,%rd115,0;
@%p18 bra $L__BB0_12;
ld.global.u64 %rd116,[%rd6+48];
add.s64 %rd117,%rd116,1;
st.global.u64 [%rd6+48],%rd117;
st.volatile.global.u64 [%rd9+64],%rd117;
st.global.u64 [%rd6+56],%rd113;
$L__BB0_12:
ld.global.u64 %rd314,[%rd6+72];
setp.ne.s64 %p19,%rd314,0;
@%p19 bra $L__BB0_19;
ld.global.u64 %rd119,[%rd6+64];
mov.u64 %rd314,0;
sub.s64 %rd120,%rd113,%rd119;
setp.lt.u64 %p20,%rd120,100000;
@%p20 bra $L__BB0_19;
st.global.u64 [%rd6+64],%rd113;
ld.global.u64 %rd121,[%rd6+48];
st.volatile.global.u64 [%rd9+72],%rd121;
ld.global.u64 %rd122,[%rd6+48];
ld.volatile.global.u64 %rd123,[%rd9];
setp.gt.u64 %p21,%rd123,%rd122;
@%p21 bra $L__BB0_18;
bra.uni $L__BB0_15;
$L__BB0_18:
st.global.u64 [%rd6+72],%rd113;
mov.u64 %rd314,%rd113;
bra.uni $L__BB0_19;
$L__BB0_22:
ld.param.u64 %rd130,[%rd1];
cvta.to.global.u64 %rd14,%rd130;
mov.u64 %rd129,%globaltimer;
$L__BB0_23:
ld.global.u64 %rd131,[%rd6+8];
ld.volatile.global.u64 %rd132,[%rd14+640];
setp.gt.u64 %p29,%rd132,%rd131;
mov.u32 %r250,-1;
vote.sync.all.pred %p30,%p29,%r250;
@%p30 bra $L__BB0_25;
mov.u64 %rd133,%globaltimer;
sub.s64 %rd134,%rd133,%rd129;
setp.gt.u64 %p32,%rd134,19999;
vote.sync.any.pred %p33,%p32,%r250;
mov.pred %p123,0;
@%p33 bra $L__BB0_39;
bra.uni $L__BB0_23;
$L__BB0_25:
ld.param.u8 %rs5,[%rd1+96];
setp.eq.s16 %p34,%rs5,0;
@%p34 bra $L__BB0_30;
cvta.to.global.u64 %rd136,%rd3;
ld.param.u32 %r256,[%rd1+80];
add.s32 %r257,%r256,7;
and.b32 %r258,%r257,-8;
add.s32 %r259,%r258,13;
mul.wide.u32 %rd137,%r259,-1431655765;
shr.u64 %rd138,%rd137,34;
cvt.u32.u64 %r25,%rd138;
mul.wide.u32 %rd139,%r25,8;
add.s64 %rd140,%rd136,%rd139;
ld.global.u64 %rd16,[%rd6];
mov.u64 %rd135,%globaltimer;
ld.global.u64 %rd141,[%rd6+16];
ld.global.u64 %rd142,[%rd6];
sub.s64 %rd143,%rd142,%rd141;
cvt.u32.u64 %r26,%rd143;
mov.u32 %r260,_ZZ13BarleaseAwaitE6polled;
mad.lo.s32 %r261,%r225,6,%r260;
mov.u32 %r262,31;
mov.u32 %r263,-1;
shfl.sync.idx.b32 %r27|%p35,%r261,%r225,%r262,%r263;
add.s64 %rd18,%rd140,256;
ld.volatile.global.u64 %rd144,[%rd140+256];
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd144,16;
shr.b64 %rhs,%rd144,48;
add.u64 %rd145,%lhs,%rhs;
}
and.b64 %rd315,%rd145,9223372036854775807;
$L__BB0_27:
mov.u32 %r382,-1;
cvta.to.global.u64 %rd295,%rd3;
add.s64 %rd148,%rd295,256;
min.u32 %r268,%r225,%r25;
mul.wide.u32 %rd149,%r268,8;
add.s64 %rd150,%rd148,%rd149;
ld.volatile.global.u64 %rd21,[%rd150];
add.s32 %r269,%r225,32;
min.u32 %r270,%r269,%r25;
mul.wide.u32 %rd151,%r270,8;
add.s64 %rd152,%rd148,%rd151;
ld.volatile.global.u64 %rd22,[%rd152];
add.s32 %r271,%r225,64;
min.u32 %r272,%r271,%r25;
mul.wide.u32 %rd153,%r272,8;
add.s64 %rd154,%rd148,%rd153;
ld.volatile.global.u64 %rd23,[%rd154];
add.s32 %r273,%r225,96;
min.u32 %r274,%r273,%r25;
mul.wide.u32 %rd155,%r274,8;
add.s64 %rd156,%rd148,%rd155;
ld.volatile.global.u64 %rd24,[%rd156];
ld.volatile.global.u64 %rd157,[%rd18];
mov.u64 %rd146,%globaltimer;
xor.b64 %rd158,%rd21,%rd157;
xor.b64 %rd159,%rd22,%rd157;
or.b64 %rd160,%rd159,%rd158;
xor.b64 %rd161,%rd23,%rd157;
or.b64 %rd162,%rd161,%rd160;
xor.b64 %rd163,%rd24,%rd157;
or.b64 %rd164,%rd163,%rd162;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd157,16;
shr.b64 %rhs,%rd157,48;
add.u64 %rd165,%lhs,%rhs;
}
and.b64 %rd26,%rd165,9223372036854775807;
and.b64 %rd166,%rd164,-281474976710656;
setp.eq.s64 %p36,%rd166,0;
setp.ge.u64 %p37,%rd26,%rd16;
and.pred %p38,%p37,%p36;
sub.s64 %rd167,%rd26,%rd315;
setp.lt.u64 %p39,%rd167,32768;
and.pred %p40,%p39,%p38;
vote.sync.all.pred %p41,%p40,%r382;
@%p41 bra $L__BB0_29;
sub.s64 %rd168,%rd146,%rd135;
setp.gt.u64 %p43,%rd168,499999;
mov.u32 %r277,-1;
vote.sync.any.pred %p44,%p43,%r277;
mov.pred %p123,0;
mov.u64 %rd315,%rd26;
@%p44 bra $L__BB0_39;
bra.uni $L__BB0_27;
$L__BB0_30:
mov.u64 %rd177,%globaltimer;
ld.global.u64 %rd316,[%rd6];
$L__BB0_31:
mov.u64 %rd30,%rd316;
ld.param.v2.u32 {%r282,%r283},[%rd1+88];
cvt.u64.u32 %rd31,%r282;
add.s64 %rd178,%rd30,-1;
and.b64 %rd179,%rd178,-4294967296;
setp.eq.s64 %p46,%rd179,0;
@%p46 bra $L__BB0_33;
rem.u64 %rd317,%rd178,%rd31;
bra.uni $L__BB0_34;
$L__BB0_33:
cvt.u32.u64 %r284,%rd31;
cvt.u32.u64 %r285,%rd178;
rem.u32 %r286,%r285,%r284;
cvt.u64.u32 %rd317,%r286;
$L__BB0_34:
cvt.u64.u32 %rd182,%r283;
add.s64 %rd183,%rd182,95;
add.s32 %r287,%r283,31;
and.b32 %r288,%r287,63;
cvt.u64.u32 %rd184,%r288;
sub.s64 %rd185,%rd183,%rd184;
mul.lo.s64 %rd186,%rd185,%rd317;
add.s64 %rd187,%rd186,4608;
st.global.u64 [%rd6+32],%rd187;
ld.param.v2.u32 {%r289,%r290},[%rd1+88];
cvt.u64.u32 %rd188,%r289;
cvt.u64.u32 %rd189,%r290;
add.s64 %rd190,%rd189,95;
add.s32 %r293,%r290,31;
and.b32 %r294,%r293,63;
cvt.u64.u32 %rd191,%r294;
sub.s64 %rd192,%rd190,%rd191;
mul.lo.s64 %rd193,%rd192,%rd188;
add.s64 %rd194,%rd193,8703;
and.b64 %rd195,%rd194,-4096;
ld.param.u64 %rd196,[%rd1+80];
setp.lt.u64 %p47,%rd196,4096;
selp.b64 %rd197,256,4096,%p47;
add.s64 %rd198,%rd196,%rd197;
add.s64 %rd199,%rd198,-1;
neg.s64 %rd200,%rd197;
and.b64 %rd201,%rd199,%rd200;
mul.lo.s64 %rd202,%rd201,%rd317;
add.s64 %rd203,%rd195,%rd202;
st.global.u64 [%rd6+40],%rd203;
$L__BB0_35:
add.s64 %rd309,%rd186,4608;
add.s64 %rd308,%rd3,%rd309;
cvta.to.global.u64 %rd307,%rd3;
mov.u64 %rd204,%globaltimer;
ld.volatile.global.u64 %rd37,[%rd307];
ld.acquire.sys.u64 %rd205,[%rd308];
setp.eq.s64 %p48,%rd205,%rd30;
and.b64 %rd207,%rd37,9223372036854775807;
setp.le.u64 %p49,%rd207,%rd30;
and.pred %p50,%p48,%p49;
mov.u32 %r295,-1;
vote.sync.all.pred %p51,%p50,%r295;
@%p51 bra $L__BB0_38;
sub.s64 %rd208,%rd204,%rd177;
setp.gt.u64 %p53,%rd208,499999;
vote.sync.any.pred %p54,%p53,%r295;
mov.pred %p123,0;
@%p54 bra $L__BB0_39;
mov.b64 {%r299,%r300},%rd37;
mov.u32 %r303,31;
mov.u32 %r304,0;
mov.u32 %r305,-1;
shfl.sync.idx.b32 %r302|%p55,%r300,%r304,%r303,%r305;
shfl.sync.idx.b32 %r301|%p56,%r299,%r304,%r303,%r305;
mov.b64 %rd210,{%r301,%r302};
and.b64 %rd316,%rd210,9223372036854775807;
setp.lt.u64 %p57,%rd30,%rd316;
@%p57 bra $L__BB0_31;
bra.uni $L__BB0_35;
$L__BB0_29:
st.shared.u16 [%r27],%rd21;
shr.u64 %rd169,%rd21,16;
st.shared.u16 [%r27+2],%rd169;
shr.u64 %rd170,%rd21,32;
st.shared.u16 [%r27+4],%rd170;
st.shared.u16 [%r27+192],%rd22;
shr.u64 %rd171,%rd22,16;
st.shared.u16 [%r27+194],%rd171;
shr.u64 %rd172,%rd22,32;
st.shared.u16 [%r27+196],%rd172;
st.shared.u16 [%r27+384],%rd23;
shr.u64 %rd173,%rd23,16;
st.shared.u16 [%r27+386],%rd173;
shr.u64 %rd174,%rd23,32;
st.shared.u16 [%r27+388],%rd174;
st.shared.u16 [%r27+576],%rd24;
shr.u64 %rd175,%rd24,16;
st.shared.u16 [%r27+578],%rd175;
shr.u64 %rd176,%rd24,32;
st.shared.u16 [%r27+580],%rd176;
st.global.u64 [%rd6+24],%rd26;
cvt.u32.u64 %r279,%rd26;
sub.s32 %r280,%r279,%r26;
cvt.u32.u64 %r281,%rd146;
st.global.v2.u32 [%rd6+512],{%r281,%r280};
mov.pred %p123,-1;
bra.uni $L__BB0_39;
$L__BB0_38:
ld.global.u64 %rd211,[%rd6];
ld.global.u64 %rd212,[%rd6+16];
sub.s64 %rd213,%rd211,%rd212;
cvt.u32.u64 %r306,%rd213;
st.global.u64 [%rd6+24],%rd30;
cvt.u32.u64 %r307,%rd30;
sub.s32 %r308,%r307,%r306;
cvt.u32.u64 %r309,%rd204;
st.global.v2.u32 [%rd6+512],{%r309,%r308};
mov.pred %p123,-1;
$L__BB0_39:
setp.eq.s32 %p59,%r225,0;
and.pred %p124,%p59,%p123;
bra.uni $L__BB0_40;
$L__BB0_15:
ld.global.u64 %rd124,[%rd6+56];
sub.s64 %rd125,%rd113,%rd124;
ld.param.u64 %rd126,[%rd1+144];
setp.lt.u64 %p22,%rd125,%rd126;
@%p22 bra $L__BB0_17;
bra.uni $L__BB0_16;
$L__BB0_17:
ld.global.u64 %rd314,[%rd6+72];
$L__BB0_19:
sub.s64 %rd128,%rd113,%rd314;
setp.eq.s64 %p23,%rd314,0;
selp.b64 %rd13,0,%rd128,%p23;
setp.gt.u64 %p24,%rd13,999999;
mov.u32 %r399,4;
@%p24 bra $L__BB0_21;
setp.lt.u64 %p25,%rd13,100000;
ld.param.u8 %rs4,[%rd1+153];
setp.eq.s16 %p26,%rs4,0;
and.pred %p27,%p25,%p26;
selp.b32 %r399,0,2,%p27;
$L__BB0_21:
mov.u32 %r245,31;
mov.u32 %r247,-1;
shfl.sync.idx.b32 %r248|%p28,%r399,%r242,%r245,%r247;
setp.lt.u32 %p124,%r225,%r248;
$L__BB0_40:
selp.u32 %r310,1,0,%p124;
{ 
.reg .pred %p1; 
setp.ne.u32 %p1,%r310,0; 
bar.red.popc.u32 %r30,0,%p1; 
}
and.b32 %r311,%r30,1;
setp.eq.b32 %p61,%r311,1;
mov.pred %p125,0;
xor.pred %p62,%p61,%p125;
not.pred %p63,%p62;
@%p63 bra $L__BB0_75;
ld.param.u64 %rd39,[%rd1+160];
ld.param.u8 %rs7,[%rd1+152];
setp.ne.s16 %p64,%rs7,0;
mov.u16 %rs18,1;
@%p64 bra $L__BB0_74;
bra.uni $L__BB0_42;
$L__BB0_74:
setp.eq.s16 %p125,%rs18,0;
$L__BB0_75:
selp.s32 %r342,-1,0,%p125;
add.s32 %r135,%r30,%r342;
and.b32 %r343,%r135,5;
setp.eq.s32 %p89,%r343,0;
@%p89 bra $L__BB0_1;
ld.param.u64 %rd296,[BarleaseAwait_param_0+88];
ld.param.u8 %rs16,[BarleaseAwait_param_0+104];
setp.eq.s16 %p90,%rs16,0;
cvt.u32.u64 %r344,%rd296;
selp.b32 %r136,0,%r344,%p90;
setp.ge.u32 %p91,%r1,%r136;
and.b32 %r137,%r135,1;
setp.eq.s32 %p92,%r137,0;
or.pred %p93,%p92,%p91;
@%p93 bra $L__BB0_79;
ld.param.u64 %rd258,[%rd1+160];
cvta.to.global.u64 %rd54,%rd258;
mov.u32 %r483,%r1;
$L__BB0_78:
.pragma "nounroll";
mov.u32 %r345,_ZZ13BarleaseAwaitE6polled;
add.s32 %r346,%r345,%r483;
ld.shared.u8 %rs13,[%r346];
cvt.u64.u32 %rd259,%r483;
add.s64 %rd260,%rd54,%rd259;
st.global.u8 [%rd260],%rs13;
add.s32 %r483,%r483,512;
setp.lt.u32 %p94,%r483,%r136;
@%p94 bra $L__BB0_78;
$L__BB0_79:
setp.ne.s32 %p95,%r1,480;
@%p95 bra $L__BB0_95;
ld.param.u8 %rs14,[%rd1+96];
setp.eq.s16 %p97,%rs14,0;
or.pred %p98,%p92,%p97;
@%p98 bra $L__BB0_94;
ld.param.u32 %r347,[%rd1+80];
add.s32 %r348,%r347,7;
and.b32 %r349,%r348,-8;
mov.u32 %r350,_ZZ13BarleaseAwaitE6polled;
add.s32 %r351,%r350,%r349;
ld.shared.u64 %rd261,[%r351];
st.global.u64 [%rd6+504],%rd261;
setp.ne.s64 %p99,%rd261,-9223372036854775808;
@%p99 bra $L__BB0_94;
bra.uni $L__BB0_82;
$L__BB0_94:
cvt.u64.u32 %rd280,%r135;
st.global.u64 [%rd6+520],%rd280;
$L__BB0_95:
setp.ne.s32 %p105,%r137,0;
@%p105 bra $L__BB0_120;
ld.param.u32 %r360,[%rd1+176];
setp.eq.s32 %p106,%r360,0;
@%p106 bra $L__BB0_120;
cvt.u64.u32 %rd80,%r227;
mul.wide.u32 %rd281,%r227,16;
add.s64 %rd81,%rd281,16384;
mov.u32 %r500,0;
cvt.u32.u64 %r364,%rd80;
$L__BB0_98:
mov.b64 %rd297,BarleaseAwait_param_0;
mul.wide.u32 %rd282,%r500,32;
add.s64 %rd283,%rd297,%rd282;
ld.param.u64 %rd284,[%rd283+208];
cvta.to.global.u64 %rd83,%rd284;
ld.param.u64 %rd84,[%rd283+192];
ld.param.u64 %rd85,[%rd283+216];
shr.u64 %rd285,%rd85,4;
cvt.u32.u64 %r363,%rd285;
sub.s32 %r517,%r363,%r364;
setp.lt.s32 %p107,%r517,1;
@%p107 bra $L__BB0_117;
add.s64 %rd324,%rd83,%rd81;
shl.b64 %rd286,%rd80,4;
add.s64 %rd325,%rd84,%rd286;
$L__BB0_100:
.pragma "nounroll";
setp.lt.s32 %p108,%r517,1;
@%p108 bra $L__BB0_102;
ld.volatile.v4.u32 {%r482,%r481,%r480,%r479},[%rd325];
$L__BB0_102:
setp.lt.s32 %p109,%r517,513;
@%p109 bra $L__BB0_104;
add.s64 %rd288,%rd325,8192;
ld.volatile.v4.u32 {%r478,%r477,%r476,%r475},[%rd288];
$L__BB0_104:
setp.lt.s32 %p110,%r517,1025;
@%p110 bra $L__BB0_106;
add.s64 %rd289,%rd325,16384;
ld.volatile.v4.u32 {%r474,%r473,%r472,%r471},[%rd289];
$L__BB0_106:
setp.lt.s32 %p111,%r517,1537;
@%p111 bra $L__BB0_108;
add.s64 %rd290,%rd325,24576;
ld.volatile.v4.u32 {%r470,%r469,%r468,%r467},[%rd290];
$L__BB0_108:
add.s64 %rd90,%rd324,-16384;
@%p108 bra $L__BB0_110;
st.global.v4.u32 [%rd90],{%r482,%r481,%r480,%r479};
$L__BB0_110:
@%p109 bra $L__BB0_112;
st.global.v4.u32 [%rd90+8192],{%r478,%r477,%r476,%r475};
$L__BB0_112:
@%p110 bra $L__BB0_114;
st.global.v4.u32 [%rd90+16384],{%r474,%r473,%r472,%r471};
$L__BB0_114:
@%p111 bra $L__BB0_116;
st.global.v4.u32 [%rd90+24576],{%r470,%r469,%r468,%r467};
$L__BB0_116:
add.s32 %r207,%r517,-2048;
add.s64 %rd325,%rd325,32768;
add.s64 %rd324,%rd324,32768;
setp.gt.s32 %p116,%r517,2048;
mov.u32 %r517,%r207;
@%p116 bra $L__BB0_100;
$L__BB0_117:
and.b64 %rd291,%rd85,-16;
add.s64 %rd93,%rd291,%rd80;
setp.ge.u64 %p117,%rd93,%rd85;
@%p117 bra $L__BB0_119;
cvta.to.global.u64 %rd292,%rd84;
add.s64 %rd293,%rd292,%rd93;
ld.volatile.global.u8 %rs15,[%rd293];
add.s64 %rd294,%rd83,%rd93;
st.global.u8 [%rd294],%rs15;
$L__BB0_119:
add.s32 %r500,%r500,1;
ld.param.u32 %r381,[%rd1+176];
setp.lt.u32 %p118,%r500,%r381;
@%p118 bra $L__BB0_98;
$L__BB0_120:
ret;
$L__BB0_82:
cvt.u64.u32 %rd55,%r232;
ld.global.u64 %rd56,[%rd6+24];
add.s64 %rd262,%rd56,-1;
and.b64 %rd263,%rd262,-4294967296;
setp.eq.s64 %p100,%rd263,0;
@%p100 bra $L__BB0_84;
rem.u64 %rd320,%rd262,%rd55;
bra.uni $L__BB0_85;
$L__BB0_84:
cvt.u32.u64 %r352,%rd55;
cvt.u32.u64 %r353,%rd262;
rem.u32 %r354,%r353,%r352;
cvt.u64.u32 %rd320,%r354;
$L__BB0_85:
cvt.u64.u32 %rd268,%r233;
add.s64 %rd269,%rd268,95;
add.s32 %r355,%r233,31;
and.b32 %r356,%r355,63;
cvt.u64.u32 %rd270,%r356;
sub.s64 %rd60,%rd269,%rd270;
mul.lo.s64 %rd61,%rd320,%rd60;
add.s64 %rd271,%rd3,%rd61;
add.s64 %rd267,%rd271,4608;
ld.acquire.sys.u64 %rd321,[%rd267];
setp.eq.s64 %p101,%rd321,%rd56;
@%p101 bra $L__BB0_87;
bra.uni $L__BB0_86;
$L__BB0_87:
cvta.to.global.u64 %rd272,%rd3;
add.s64 %rd273,%rd272,%rd61;
ld.volatile.global.u64 %rd322,[%rd273+4616];
ld.volatile.global.u64 %rd69,[%rd273+4624];
ld.volatile.global.u64 %rd70,[%rd273+4632];
mov.u64 %rd321,%rd56;
bra.uni $L__BB0_88;
$L__BB0_86:
mov.u64 %rd322,0;
$L__BB0_88:
ld.global.u64 %rd274,[%rd6+24];
setp.ne.s64 %p102,%rd321,%rd274;
@%p102 bra $L__BB0_94;
add.s64 %rd76,%rd321,-1;
and.b64 %rd275,%rd76,-4294967296;
setp.eq.s64 %p103,%rd275,0;
@%p103 bra $L__BB0_91;
rem.u64 %rd323,%rd76,%rd55;
bra.uni $L__BB0_92;
$L__BB0_91:
cvt.u32.u64 %r357,%rd55;
cvt.u32.u64 %r358,%rd76;
rem.u32 %r359,%r358,%r357;
cvt.u64.u32 %rd323,%r359;
$L__BB0_92:
mul.lo.s64 %rd276,%rd323,%rd60;
cvta.to.global.u64 %rd277,%rd3;
add.s64 %rd278,%rd277,%rd276;
ld.volatile.global.u64 %rd279,[%rd278+4608];
setp.ne.s64 %p104,%rd279,%rd321;
@%p104 bra $L__BB0_94;
st.global.u64 [%rd6+504],%rd322;
bra.uni $L__BB0_94;
}
.visible .entry BarleasePublish(
.param .align 8 .b8 BarleasePublish_param_0[704]
)
.maxntid 512,1,1
{
.reg .pred %p<110>;
.reg .b16 %rs<10>;
.reg .b32 %r<693>;
.reg .b64 %rd<313>;
.shared .align 8 .b8 _ZZ15BarleasePublishE12intake_state[80];
.shared .align 8 .b8 _ZZ15BarleasePublishE12outlet_state[424];
mov.b64 %rd80,BarleasePublish_param_0;
ld.param.u64 %rd1,[BarleasePublish_param_0+8];
cvta.to.global.u64 %rd2,%rd1;
ld.global.u64 %rd3,[%rd2+520];
ld.global.u64 %rd4,[%rd2+80];
mov.u32 %r290,%laneid;
mov.u32 %r291,%tid.x;
mov.u32 %r292,0;
mov.u32 %r293,31;
mov.u32 %r294,-1;
shfl.sync.idx.b32 %r1|%p4,%r291,%r290,%r293,%r294;
shr.u32 %r295,%r1,5;
shfl.sync.idx.b32 %r2|%p1,%r295,%r292,%r293,%r294;
ld.param.u64 %rd8,[BarleasePublish_param_0+24];
cvt.u32.u64 %r3,%rd8;
add.s32 %r296,%r3,7;
and.b32 %r4,%r296,-8;
mul.lo.s32 %r5,%r1,6;
sub.s32 %r297,%r5,%r4;
setp.lt.u32 %p5,%r297,8;
selp.b32 %r298,%r297,0,%p5;
cvt.u64.u32 %rd81,%r298;
add.s64 %rd82,%rd2,%rd81;
add.s64 %rd298,%rd82,504;
setp.ge.u32 %p6,%r5,%r3;
@%p6 bra $L__BB1_2;
ld.param.u64 %rd296,[BarleasePublish_param_0];
cvta.to.global.u64 %rd295,%rd296;
cvt.u64.u32 %rd83,%r5;
add.s64 %rd298,%rd295,%rd83;
$L__BB1_2:
ld.param.u64 %rd289,[BarleasePublish_param_0+24];
cvt.u32.u64 %r469,%rd289;
ld.param.u64 %rd288,[BarleasePublish_param_0+8];
cvta.to.global.u64 %rd287,%rd288;
add.s32 %r299,%r5,2;
sub.s32 %r300,%r299,%r4;
setp.lt.u32 %p7,%r300,8;
selp.b32 %r301,%r300,0,%p7;
cvt.u64.u32 %rd84,%r301;
add.s64 %rd85,%rd287,%rd84;
add.s64 %rd299,%rd85,504;
setp.ge.u32 %p8,%r299,%r469;
@%p8 bra $L__BB1_4;
ld.param.u64 %rd294,[BarleasePublish_param_0];
cvta.to.global.u64 %rd293,%rd294;
mad.lo.s32 %r302,%r1,6,2;
cvt.u64.u32 %rd86,%r302;
add.s64 %rd299,%rd293,%rd86;
$L__BB1_4:
mul.lo.s32 %r473,%r1,6;
add.s32 %r472,%r473,2;
mul.lo.s32 %r471,%r1,6;
ld.param.u64 %rd292,[BarleasePublish_param_0+24];
cvt.u32.u64 %r470,%rd292;
ld.param.u64 %rd291,[BarleasePublish_param_0+8];
cvta.to.global.u64 %rd290,%rd291;
setp.lt.u32 %p9,%r472,%r470;
add.s32 %r309,%r471,4;
sub.s32 %r310,%r309,%r4;
setp.lt.u32 %p11,%r310,8;
selp.b32 %r311,%r310,0,%p11;
cvt.u64.u32 %rd89,%r311;
add.s64 %rd90,%rd290,%rd89;
add.s32 %r312,%r471,3;
setp.eq.s32 %p12,%r312,%r470;
or.pred %p13,%p9,%p7;
selp.b32 %r313,-65536,0,%p13;
selp.b32 %r6,16711680,%r313,%p12;
add.s64 %rd300,%rd90,504;
setp.ge.u32 %p14,%r309,%r470;
@%p14 bra $L__BB1_6;
ld.param.u64 %rd286,[BarleasePublish_param_0];
cvta.to.global.u64 %rd285,%rd286;
mad.lo.s32 %r314,%r1,6,4;
cvt.u64.u32 %rd91,%r314;
add.s64 %rd300,%rd285,%rd91;
$L__BB1_6:
mul.lo.s32 %r478,%r1,6;
add.s32 %r477,%r478,4;
ld.param.u64 %rd297,[BarleasePublish_param_0+24];
cvt.u32.u64 %r476,%rd297;
add.s32 %r475,%r476,7;
and.b32 %r474,%r475,-8;
ld.param.u64 %rd279,[BarleasePublish_param_0+24];
cvt.u32.u64 %r468,%rd279;
mul.lo.s32 %r467,%r1,6;
setp.lt.u32 %p15,%r477,%r468;
add.s32 %r324,%r467,5;
setp.eq.s32 %p17,%r324,%r468;
or.pred %p18,%p15,%p11;
selp.b32 %r325,65535,0,%p18;
selp.b32 %r326,255,%r325,%p17;
add.s32 %r327,%r474,13;
mul.wide.u32 %rd93,%r327,-1431655765;
shr.u64 %rd94,%rd93,34;
cvt.u32.u64 %r328,%rd94;
or.b32 %r329,%r467,1;
setp.eq.s32 %p19,%r329,%r468;
setp.lt.u32 %p20,%r467,%r468;
or.pred %p22,%p20,%p5;
selp.b32 %r331,65535,0,%p22;
selp.b32 %r332,255,%r331,%p19;
or.b32 %r333,%r6,%r332;
mov.u32 %r315,%laneid;
mov.u32 %r334,31;
mov.u32 %r335,-1;
shfl.sync.idx.b32 %r7|%p2,%r333,%r315,%r334,%r335;
setp.lt.u32 %p23,%r328,%r1;
selp.b32 %r336,0,-65536,%p23;
or.b32 %r337,%r326,%r336;
mov.u32 %r316,%laneid;
shfl.sync.idx.b32 %r8|%p3,%r337,%r316,%r334,%r335;
ld.param.u8 %rs1,[%rd80+40];
setp.eq.s16 %p24,%rs1,0;
or.b32 %r338,%r328,7;
setp.lt.u32 %p25,%r338,%r1;
or.pred %p26,%p25,%p24;
setp.eq.s32 %p27,%r328,%r1;
selp.b32 %r339,2,1,%p27;
selp.b32 %r340,0,%r339,%p26;
mov.u32 %r317,%laneid;
shfl.sync.idx.b32 %r11|%p28,%r340,%r317,%r334,%r335;
cvt.u32.u64 %r9,%rd3;
and.b32 %r10,%r9,1;
add.s64 %rd18,%rd4,1;
setp.eq.s32 %p29,%r11,0;
@%p29 bra $L__BB1_9;
setp.eq.s32 %p30,%r10,0;
ld.volatile.global.u16 %rs2,[%rd298];
ld.volatile.global.u16 %rs3,[%rd299];
mov.b32 %r341,{%rs2,%rs3};
and.b32 %r12,%r341,%r7;
ld.volatile.global.u16 %r342,[%rd300];
cvt.u32.u64 %r343,%rd18;
prmt.b32 %r344,%r343,%r342,4180;
and.b32 %r13,%r344,%r8;
@%p30 bra $L__BB1_9;
ld.param.u64 %rd280,[BarleasePublish_param_0+16];
setp.eq.s32 %p31,%r11,2;
cvt.u64.u32 %rd96,%r13;
cvt.u64.u32 %rd97,%r12;
bfi.b64 %rd98,%rd96,%rd97,32,32;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd18,48;
shr.b64 %rhs,%rd18,16;
add.u64 %rd99,%lhs,%rhs;
}
selp.b64 %rd100,%rd99,%rd98,%p31;
cvta.to.global.u64 %rd101,%rd280;
mul.wide.u32 %rd102,%r1,8;
add.s64 %rd103,%rd101,%rd102;
st.volatile.global.u64 [%rd103+256],%rd100;
$L__BB1_9:
ld.param.u64 %rd282,[BarleasePublish_param_0+8];
cvta.to.global.u64 %rd281,%rd282;
setp.gt.u32 %p32,%r291,9;
mul.wide.u32 %rd105,%r291,8;
add.s64 %rd19,%rd281,%rd105;
shl.b32 %r346,%r291,3;
mov.u32 %r347,_ZZ15BarleasePublishE12intake_state;
add.s32 %r14,%r347,%r346;
@%p32 bra $L__BB1_11;
ld.volatile.global.u64 %rd106,[%rd19];
st.shared.u64 [%r14],%rd106;
$L__BB1_11:
setp.gt.u32 %p33,%r291,52;
@%p33 bra $L__BB1_13;
ld.volatile.global.u64 %rd107,[%rd19+80];
mov.u32 %r349,_ZZ15BarleasePublishE12outlet_state;
add.s32 %r350,%r349,%r346;
st.shared.u64 [%r350],%rd107;
$L__BB1_13:
setp.eq.s32 %p34,%r10,0;
bar.sync 0;
ld.param.u64 %rd22,[%rd80+16];
cvta.to.global.u64 %rd23,%rd22;
ld.param.v2.u32 {%r352,%r353},[%rd80+32];
cvt.u64.u32 %rd109,%r352;
cvt.u64.u32 %rd110,%r353;
add.s64 %rd111,%rd110,95;
add.s32 %r356,%r353,31;
and.b32 %r357,%r356,63;
cvt.u64.u32 %rd112,%r357;
sub.s64 %rd113,%rd111,%rd112;
mul.lo.s64 %rd114,%rd113,%rd109;
add.s64 %rd115,%rd114,8703;
and.b64 %rd116,%rd115,-4096;
ld.shared.u32 %rd117,[_ZZ15BarleasePublishE12outlet_state+24];
ld.param.u64 %rd118,[%rd80+24];
setp.lt.u64 %p35,%rd118,4096;
selp.b64 %rd119,256,4096,%p35;
add.s64 %rd120,%rd118,%rd119;
add.s64 %rd121,%rd120,-1;
neg.s64 %rd122,%rd119;
and.b64 %rd123,%rd121,%rd122;
mul.lo.s64 %rd124,%rd123,%rd117;
add.s64 %rd24,%rd116,%rd124;
bar.sync 0;
@%p34 bra $L__BB1_88;
mov.u64 %rd301,0;
setp.ne.s32 %p36,%r1,448;
mov.u32 %r479,0;
mov.u32 %r480,%r479;
mov.u64 %rd308,%rd301;
@%p36 bra $L__BB1_16;
ld.param.u64 %rd284,[BarleasePublish_param_0+8];
cvta.to.global.u64 %rd283,%rd284;
ld.global.u64 %rd301,[%rd283+504];
ld.global.v2.u32 {%r479,%r480},[%rd283+512];
mov.u64 %rd308,%globaltimer;
$L__BB1_16:
add.s64 %rd30,%rd23,%rd24;
ld.param.u8 %rs4,[%rd80+40];
setp.eq.s16 %p37,%rs4,0;
@%p37 bra $L__BB1_42;
setp.ne.s32 %p38,%r2,14;
@%p38 bra $L__BB1_63;
ld.param.u64 %rd132,[%rd80+24];
add.s64 %rd133,%rd132,15;
and.b64 %rd134,%rd133,-8;
setp.lt.u64 %p39,%rd134,3067;
@%p39 bra $L__BB1_21;
mov.u32 %r363,%laneid;
setp.ne.s32 %p40,%r363,0;
@%p40 bra $L__BB1_21;
ld.shared.u64 %rd135,[_ZZ15BarleasePublishE12outlet_state];
add.s64 %rd136,%rd135,1;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd136,48;
shr.b64 %rhs,%rd136,16;
add.u64 %rd137,%lhs,%rhs;
}
st.volatile.global.u64 [%rd23+4352],%rd137;
$L__BB1_21:
ld.param.u64 %rd31,[%rd80+24];
mov.u32 %r364,%laneid;
shr.u64 %rd139,%rd31,4;
cvt.u64.u32 %rd32,%r364;
cvt.u32.u64 %r366,%rd139;
sub.s32 %r497,%r366,%r364;
setp.lt.s32 %p41,%r497,1;
@%p41 bra $L__BB1_40;
ld.param.u64 %rd277,[%rd80];
shl.b64 %rd140,%rd32,4;
add.s64 %rd303,%rd30,%rd140;
add.s64 %rd304,%rd277,%rd140;
$L__BB1_23:
.pragma "nounroll";
setp.lt.s32 %p42,%r497,1;
@%p42 bra $L__BB1_25;
ld.volatile.v4.u32 {%r584,%r583,%r582,%r581},[%rd304];
$L__BB1_25:
setp.lt.s32 %p43,%r497,33;
@%p43 bra $L__BB1_27;
add.s64 %rd142,%rd304,512;
ld.volatile.v4.u32 {%r580,%r579,%r585,%r586},[%rd142];
$L__BB1_27:
setp.lt.s32 %p44,%r497,65;
@%p44 bra $L__BB1_29;
add.s64 %rd143,%rd304,1024;
ld.volatile.v4.u32 {%r587,%r588,%r589,%r590},[%rd143];
$L__BB1_29:
setp.lt.s32 %p45,%r497,97;
@%p45 bra $L__BB1_31;
add.s64 %rd144,%rd304,1536;
ld.volatile.v4.u32 {%r591,%r592,%r593,%r594},[%rd144];
$L__BB1_31:
setp.lt.s32 %p107,%r497,1;
@%p107 bra $L__BB1_33;
st.global.v4.u32 [%rd303],{%r584,%r583,%r582,%r581};
$L__BB1_33:
setp.lt.s32 %p98,%r497,33;
@%p98 bra $L__BB1_35;
st.global.v4.u32 [%rd303+512],{%r580,%r579,%r585,%r586};
$L__BB1_35:
setp.lt.s32 %p99,%r497,65;
@%p99 bra $L__BB1_37;
st.global.v4.u32 [%rd303+1024],{%r587,%r588,%r589,%r590};
$L__BB1_37:
setp.lt.s32 %p100,%r497,97;
@%p100 bra $L__BB1_39;
st.global.v4.u32 [%rd303+1536],{%r591,%r592,%r593,%r594};
$L__BB1_39:
add.s32 %r71,%r497,-128;
add.s64 %rd304,%rd304,2048;
add.s64 %rd303,%rd303,2048;
setp.gt.s32 %p50,%r497,128;
mov.u32 %r497,%r71;
@%p50 bra $L__BB1_23;
$L__BB1_40:
ld.param.u64 %rd269,[%rd80+24];
and.b64 %rd145,%rd269,-16;
add.s64 %rd39,%rd145,%rd32;
setp.ge.u64 %p51,%rd39,%rd269;
@%p51 bra $L__BB1_63;
ld.param.u64 %rd273,[%rd80];
cvta.to.global.u64 %rd146,%rd273;
add.s64 %rd147,%rd146,%rd39;
ld.volatile.global.u8 %rs5,[%rd147];
add.s64 %rd148,%rd30,%rd39;
st.global.u8 [%rd148],%rs5;
bra.uni $L__BB1_63;
$L__BB1_42:
cvt.u64.u32 %rd40,%r1;
ld.param.u64 %rd41,[%rd80+24];
shr.u64 %rd150,%rd41,4;
cvt.u32.u64 %r385,%rd150;
sub.s32 %r546,%r385,%r1;
setp.lt.s32 %p52,%r546,1;
@%p52 bra $L__BB1_61;
ld.param.u64 %rd278,[%rd80];
shl.b64 %rd151,%rd40,4;
add.s64 %rd305,%rd30,%rd151;
add.s64 %rd306,%rd278,%rd151;
$L__BB1_44:
.pragma "nounroll";
setp.lt.s32 %p53,%r546,1;
@%p53 bra $L__BB1_46;
ld.volatile.v4.u32 {%r584,%r583,%r582,%r581},[%rd306];
$L__BB1_46:
setp.lt.s32 %p54,%r546,513;
@%p54 bra $L__BB1_48;
add.s64 %rd153,%rd306,8192;
ld.volatile.v4.u32 {%r580,%r579,%r585,%r586},[%rd153];
$L__BB1_48:
setp.lt.s32 %p55,%r546,1025;
@%p55 bra $L__BB1_50;
add.s64 %rd154,%rd306,16384;
ld.volatile.v4.u32 {%r587,%r588,%r589,%r590},[%rd154];
$L__BB1_50:
setp.lt.s32 %p56,%r546,1537;
@%p56 bra $L__BB1_52;
add.s64 %rd155,%rd306,24576;
ld.volatile.v4.u32 {%r591,%r592,%r593,%r594},[%rd155];
$L__BB1_52:
setp.lt.s32 %p108,%r546,1;
@%p108 bra $L__BB1_54;
st.global.v4.u32 [%rd305],{%r584,%r583,%r582,%r581};
$L__BB1_54:
setp.lt.s32 %p103,%r546,513;
@%p103 bra $L__BB1_56;
st.global.v4.u32 [%rd305+8192],{%r580,%r579,%r585,%r586};
$L__BB1_56:
setp.lt.s32 %p104,%r546,1025;
@%p104 bra $L__BB1_58;
st.global.v4.u32 [%rd305+16384],{%r587,%r588,%r589,%r590};
$L__BB1_58:
setp.lt.s32 %p109,%r546,1537;
@%p109 bra $L__BB1_60;
st.global.v4.u32 [%rd305+24576],{%r591,%r592,%r593,%r594};
$L__BB1_60:
add.s64 %rd305,%rd305,32768;
add.s32 %r138,%r546,-2048;
add.s64 %rd306,%rd306,32768;
setp.gt.s32 %p61,%r546,2048;
mov.u32 %r546,%r138;
@%p61 bra $L__BB1_44;
$L__BB1_61:
ld.param.u64 %rd275,[%rd80+24];
cvt.u64.u32 %rd274,%r1;
and.b64 %rd157,%rd275,-16;
add.s64 %rd48,%rd157,%rd274;
setp.ge.u64 %p62,%rd48,%rd275;
@%p62 bra $L__BB1_63;
ld.param.u64 %rd276,[%rd80];
cvta.to.global.u64 %rd158,%rd276;
add.s64 %rd159,%rd158,%rd48;
ld.volatile.global.u8 %rs6,[%rd159];
add.s64 %rd160,%rd30,%rd48;
st.global.u8 [%rd160],%rs6;
$L__BB1_63:
setp.ne.s32 %p105,%r1,448;
mov.u64 %rd307,0;
@%p105 bra $L__BB1_66;
ld.shared.u32 %r403,[_ZZ15BarleasePublishE12outlet_state+24];
cvt.u64.u32 %rd162,%r403;
ld.param.v2.u32 {%r404,%r405},[%rd80+32];
mov.u64 %rd164,0;
cvt.u64.u32 %rd165,%r405;
add.s64 %rd166,%rd165,95;
add.s32 %r408,%r405,31;
and.b32 %r409,%r408,63;
cvt.u64.u32 %rd167,%r409;
sub.s64 %rd168,%rd166,%rd167;
mul.lo.s64 %rd169,%rd168,%rd162;
add.s64 %rd171,%rd23,%rd169;
add.s64 %rd307,%rd171,4608;
st.volatile.global.u64 [%rd171+4616],%rd301;
ld.param.u64 %rd172,[%rd80+24];
st.volatile.global.u64 [%rd171+4624],%rd172;
st.volatile.global.u64 [%rd171+4632],%rd164;
ld.shared.u64 %rd50,[_ZZ15BarleasePublishE12outlet_state];
add.s64 %rd173,%rd50,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state],%rd173;
ld.shared.u64 %rd174,[_ZZ15BarleasePublishE12outlet_state+16];
add.s64 %rd51,%rd174,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+16],%rd51;
add.s32 %r410,%r403,1;
setp.eq.s32 %p64,%r410,%r404;
selp.b32 %r171,0,%r410,%p64;
ld.volatile.shared.u64 %rd175,[_ZZ15BarleasePublishE12outlet_state+8];
setp.ge.u64 %p65,%rd173,%rd175;
setp.lt.u64 %p66,%rd173,%rd175;
selp.u32 %r411,1,0,%p66;
st.shared.v2.u32 [_ZZ15BarleasePublishE12outlet_state+24],{%r171,%r411};
@%p65 bra $L__BB1_66;
add.s64 %rd176,%rd50,2;
or.b64 %rd177,%rd176,-9223372036854775808;
ld.param.u32 %r412,[%rd80+36];
cvt.u64.u32 %rd179,%r412;
add.s64 %rd180,%rd179,95;
add.s32 %r413,%r412,31;
and.b32 %r414,%r413,63;
cvt.u64.u32 %rd181,%r414;
sub.s64 %rd182,%rd180,%rd181;
cvt.u64.u32 %rd183,%r171;
mul.lo.s64 %rd184,%rd182,%rd183;
add.s64 %rd186,%rd23,%rd184;
st.volatile.global.u64 [%rd186+4608],%rd177;
ld.param.u64 %rd187,[%rd80+8];
cvta.to.global.u64 %rd188,%rd187;
add.s64 %rd189,%rd51,1;
st.volatile.global.u64 [%rd188+640],%rd189;
$L__BB1_66:
ld.param.u8 %rs7,[%rd80+40];
setp.eq.s16 %p67,%rs7,0;
@%p67 bra $L__BB1_68;
bar.warp.sync -1;
bra.uni $L__BB1_69;
$L__BB1_68:
bar.sync 0;
$L__BB1_69:
setp.ne.s32 %p106,%r1,448;
@%p106 bra $L__BB1_81;
fence.acq_rel.sys;
ld.shared.u64 %rd191,[_ZZ15BarleasePublishE12outlet_state];
st.volatile.global.u64 [%rd307],%rd191;
st.volatile.global.u64 [%rd23],%rd191;
ld.param.u8 %rs8,[%rd80+40];
setp.ne.s16 %p69,%rs8,0;
@%p69 bra $L__BB1_72;
mov.u64 %rd308,%globaltimer;
$L__BB1_72:
cvt.u32.u64 %r415,%rd308;
sub.s32 %r416,%r415,%r479;
cvt.u64.u32 %rd57,%r416;
setp.lt.u32 %p70,%r416,501;
mov.u64 %rd309,8;
@%p70 bra $L__BB1_74;
cvt.u32.u64 %r417,%rd57;
add.s32 %r418,%r417,-1;
mul.wide.u32 %rd196,%r418,274877907;
shr.u64 %rd197,%rd196,36;
clz.b64 %r419,%rd197;
cvt.u64.u32 %rd198,%r419;
mov.u64 %rd199,62;
sub.s64 %rd200,%rd199,%rd198;
shl.b64 %rd201,%rd200,1;
cvt.u32.u64 %r420,%rd200;
shr.u64 %rd202,%rd197,%r420;
add.s64 %rd203,%rd202,%rd201;
add.s64 %rd204,%rd203,-1;
min.u64 %rd205,%rd204,37;
add.s64 %rd309,%rd205,8;
$L__BB1_74:
cvt.u32.u64 %r421,%rd309;
mov.u32 %r422,_ZZ15BarleasePublishE12outlet_state;
add.s32 %r423,%r422,40;
shl.b32 %r424,%r421,3;
add.s32 %r425,%r423,%r424;
ld.shared.u64 %rd206,[%r425+16];
add.s64 %rd207,%rd206,1;
st.shared.u64 [%r425+16],%rd207;
ld.shared.u64 %rd208,[_ZZ15BarleasePublishE12outlet_state+40];
shl.b64 %rd209,%rd309,3;
add.s64 %rd210,%rd208,%rd209;
st.volatile.u64 [%rd210],%rd207;
cvt.u32.u64 %r426,%rd57;
setp.eq.s32 %p71,%r426,0;
@%p71 bra $L__BB1_76;
ld.shared.u64 %rd211,[_ZZ15BarleasePublishE12outlet_state+88];
add.s64 %rd212,%rd211,%rd57;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+88],%rd212;
ld.shared.u64 %rd213,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd213+32],%rd212;
$L__BB1_76:
ld.shared.u64 %rd214,[_ZZ15BarleasePublishE12outlet_state+48];
setp.ge.u64 %p72,%rd214,%rd57;
@%p72 bra $L__BB1_78;
ld.shared.u64 %rd215,[_ZZ15BarleasePublishE12outlet_state+80];
add.s64 %rd216,%rd215,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+80],%rd216;
ld.shared.u64 %rd217,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd217+24],%rd216;
$L__BB1_78:
ld.shared.u32 %r427,[_ZZ15BarleasePublishE12outlet_state+32];
sub.s32 %r172,%r480,%r427;
setp.eq.s32 %p73,%r172,0;
@%p73 bra $L__BB1_80;
cvt.u64.u32 %rd218,%r172;
ld.shared.u64 %rd219,[_ZZ15BarleasePublishE12outlet_state+72];
add.s64 %rd220,%rd219,%rd218;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+72],%rd220;
ld.shared.u64 %rd221,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd221+16],%rd220;
$L__BB1_80:
st.shared.u32 [_ZZ15BarleasePublishE12outlet_state+32],%r480;
ld.shared.u64 %rd222,[_ZZ15BarleasePublishE12outlet_state+64];
add.s64 %rd223,%rd222,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+64],%rd223;
ld.shared.u64 %rd224,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd224+8],%rd223;
ld.shared.u64 %rd225,[_ZZ15BarleasePublishE12outlet_state+56];
add.s64 %rd226,%rd225,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+56],%rd226;
ld.shared.u64 %rd227,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd227],%rd226;
$L__BB1_81:
setp.ne.s32 %p74,%r2,13;
@%p74 bra $L__BB1_83;
ld.volatile.global.u64 %rd229,[%rd23+64];
st.volatile.shared.u64 [_ZZ15BarleasePublishE12outlet_state+8],%rd229;
$L__BB1_83:
bar.warp.sync -1;
setp.ne.s32 %p75,%r1,0;
@%p75 bra $L__BB1_87;
ld.param.u64 %rd270,[%rd80+136];
ld.shared.u64 %rd230,[_ZZ15BarleasePublishE12intake_state+24];
ld.shared.u64 %rd231,[_ZZ15BarleasePublishE12intake_state];
sub.s64 %rd232,%rd230,%rd231;
ld.shared.u64 %rd233,[_ZZ15BarleasePublishE12intake_state+16];
add.s64 %rd60,%rd233,%rd232;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+16],%rd60;
add.s64 %rd61,%rd230,1;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state],%rd61;
ld.shared.u64 %rd234,[_ZZ15BarleasePublishE12intake_state+8];
add.s64 %rd62,%rd234,1;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+8],%rd62;
setp.eq.s64 %p76,%rd270,0;
@%p76 bra $L__BB1_86;
ld.param.u64 %rd271,[%rd80+136];
cvta.to.global.u64 %rd235,%rd271;
st.volatile.global.u64 [%rd235],%rd61;
$L__BB1_86:
ld.param.u64 %rd272,[%rd80+128];
cvta.to.global.u64 %rd236,%rd272;
st.volatile.global.u64 [%rd236],%rd61;
st.volatile.global.u64 [%rd236+8],%rd62;
st.volatile.global.u64 [%rd236+16],%rd60;
$L__BB1_87:
bar.warp.sync -1;
$L__BB1_88:
setp.ne.s32 %p77,%r1,0;
@%p77 bra $L__BB1_91;
cvt.u32.u64 %r466,%rd3;
and.b32 %r428,%r466,4;
setp.eq.s32 %p78,%r428,0;
setp.ne.s32 %p79,%r466,3;
and.pred %p80,%p79,%p78;
@%p80 bra $L__BB1_91;
mov.u64 %rd237,0;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+72],%rd237;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+56],%rd237;
ld.param.u64 %rd239,[%rd80+176];
{ // callseq 0,0
.reg .b32 temp_param_reg;
.param .b64 param0;
st.param.b64 [param0+0],%rd239;
.param .b32 param1;
st.param.b32 [param1+0],0;
call.uni 
cudaGraphSetConditional,
(
param0,
param1
);
} // callseq 0
$L__BB1_91:
bar.sync 0;
add.s64 %rd63,%rd80,8;
ld.param.u32 %r429,[%rd80+184];
setp.eq.s32 %p81,%r429,0;
@%p81 bra $L__BB1_119;
cvt.u64.u32 %rd64,%r291;
mov.u32 %r627,0;
$L__BB1_93:
cvt.u64.u32 %rd65,%r627;
setp.ne.s32 %p82,%r10,0;
@%p82 bra $L__BB1_95;
bra.uni $L__BB1_94;
$L__BB1_95:
shl.b64 %rd245,%rd65,5;
add.s64 %rd246,%rd80,%rd245;
add.s64 %rd310,%rd246,200;
bra.uni $L__BB1_96;
$L__BB1_94:
shl.b64 %rd242,%rd65,5;
add.s64 %rd243,%rd80,%rd242;
add.s64 %rd310,%rd243,208;
$L__BB1_96:
ld.param.u64 %rd69,[%rd310];
setp.eq.s64 %p83,%rd69,0;
@%p83 bra $L__BB1_118;
shl.b64 %rd248,%rd65,5;
add.s64 %rd249,%rd80,%rd248;
ld.param.u64 %rd250,[%rd249+192];
cvta.to.global.u64 %rd70,%rd250;
ld.param.u64 %rd71,[%rd249+216];
shr.u64 %rd251,%rd71,4;
cvt.u32.u64 %r432,%rd251;
sub.s32 %r644,%r432,%r291;
setp.lt.s32 %p84,%r644,1;
@%p84 bra $L__BB1_116;
shl.b64 %rd252,%rd64,4;
add.s64 %rd311,%rd70,%rd252;
add.s64 %rd312,%rd69,%rd252;
$L__BB1_99:
.pragma "nounroll";
setp.lt.s32 %p85,%r644,1;
@%p85 bra $L__BB1_101;
ld.volatile.v4.u32 {%r584,%r583,%r582,%r581},[%rd312];
$L__BB1_101:
setp.lt.s32 %p86,%r644,513;
@%p86 bra $L__BB1_103;
add.s64 %rd254,%rd312,8192;
ld.volatile.v4.u32 {%r580,%r579,%r585,%r586},[%rd254];
$L__BB1_103:
setp.lt.s32 %p87,%r644,1025;
@%p87 bra $L__BB1_105;
add.s64 %rd255,%rd312,16384;
ld.volatile.v4.u32 {%r587,%r588,%r589,%r590},[%rd255];
$L__BB1_105:
setp.lt.s32 %p88,%r644,1537;
@%p88 bra $L__BB1_107;
add.s64 %rd256,%rd312,24576;
ld.volatile.v4.u32 {%r591,%r592,%r593,%r594},[%rd256];
$L__BB1_107:
@%p85 bra $L__BB1_109;
st.global.v4.u32 [%rd311],{%r584,%r583,%r582,%r581};
$L__BB1_109:
@%p86 bra $L__BB1_111;
st.global.v4.u32 [%rd311+8192],{%r580,%r579,%r585,%r586};
$L__BB1_111:
@%p87 bra $L__BB1_113;
st.global.v4.u32 [%rd311+16384],{%r587,%r588,%r589,%r590};
$L__BB1_113:
@%p88 bra $L__BB1_115;
st.global.v4.u32 [%rd311+24576],{%r591,%r592,%r593,%r594};
$L__BB1_115:
add.s32 %r256,%r644,-2048;
add.s64 %rd312,%rd312,32768;
add.s64 %rd311,%rd311,32768;
setp.gt.s32 %p93,%r644,2048;
mov.u32 %r644,%r256;
@%p93 bra $L__BB1_99;
$L__BB1_116:
and.b64 %rd257,%rd71,-16;
add.s64 %rd79,%rd257,%rd64;
setp.ge.u64 %p94,%rd79,%rd71;
@%p94 bra $L__BB1_118;
cvta.to.global.u64 %rd258,%rd69;
add.s64 %rd259,%rd258,%rd79;
ld.volatile.global.u8 %rs9,[%rd259];
add.s64 %rd260,%rd70,%rd79;
st.global.u8 [%rd260],%rs9;
$L__BB1_118:
cvt.u32.u64 %r450,%rd65;
add.s32 %r627,%r450,1;
ld.param.u32 %r451,[%rd63+176];
setp.lt.u32 %p95,%r627,%r451;
@%p95 bra $L__BB1_93;
$L__BB1_119:
setp.gt.u32 %p101,%r291,9;
@%p101 bra $L__BB1_121;
shl.b32 %r465,%r291,3;
mov.u32 %r464,_ZZ15BarleasePublishE12intake_state;
add.s32 %r463,%r464,%r465;
ld.volatile.shared.u64 %rd261,[%r463];
st.global.u64 [%rd19],%rd261;
$L__BB1_121:
setp.gt.u32 %p102,%r291,52;
@%p102 bra $L__BB1_123;
shl.b32 %r462,%r291,3;
mov.u32 %r460,_ZZ15BarleasePublishE12outlet_state;
add.s32 %r461,%r460,%r462;
ld.volatile.shared.u64 %rd265,[%r461];
st.global.u64 [%rd19+80],%rd265;
$L__BB1_123:
ret;
}
)ptx"
