// Generated from graph_kernel.cu by ./dev format. Do not edit. Sources: c0713f8ce5f69871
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
.reg .pred %p<115>;
.reg .b16 %rs<9>;
.reg .b32 %r<513>;
.reg .b64 %rd<305>;
.shared .align 16 .b8 _ZZ13BarleaseAwaitE6polled[768];
mov.b64 %rd97,BarleaseAwait_param_0;
add.s64 %rd1,%rd97,8;
ld.param.u64 %rd2,[BarleaseAwait_param_0+8];
mov.u32 %r204,%laneid;
mov.u32 %r206,%tid.x;
mov.u32 %r207,0;
mov.u32 %r208,31;
mov.u32 %r209,-1;
shfl.sync.idx.b32 %r1|%p5,%r206,%r204,%r208,%r209;
shr.u32 %r210,%r1,5;
shfl.sync.idx.b32 %r2|%p6,%r210,%r207,%r208,%r209;
ld.param.v2.u32 {%r211,%r212},[BarleaseAwait_param_0+96];
ld.param.u64 %rd3,[BarleaseAwait_param_0+80];
cvta.to.global.u64 %rd4,%rd3;
ld.param.u64 %rd5,[BarleaseAwait_param_0+16];
ld.param.u64 %rd6,[BarleaseAwait_param_0+88];
add.s64 %rd7,%rd4,256;
cvt.u64.u32 %rd8,%r1;
cvta.to.global.u64 %rd9,%rd2;
bra.uni $L__BB0_1;
$L__BB0_16:
mov.u64 %rd128,1;
st.volatile.global.u64 [%rd13+72],%rd128;
mov.u32 %r378,4;
bra.uni $L__BB0_20;
$L__BB0_45:
ld.param.u64 %rd277,[%rd1+160];
ld.global.u64 %rd43,[%rd9+24];
ld.global.u64 %rd221,[%rd9+32];
add.s64 %rd44,%rd4,%rd221;
ld.volatile.global.u64 %rd45,[%rd44+8];
ld.volatile.global.u64 %rd46,[%rd44+16];
ld.global.u64 %rd47,[%rd9+40];
ld.param.u64 %rd49,[%rd1+80];
shr.u64 %rd223,%rd49,4;
cvt.u32.u64 %r297,%rd223;
sub.s32 %r395,%r297,%r206;
setp.lt.s32 %p65,%r395,1;
@%p65 bra $L__BB0_64;
ld.param.u64 %rd291,[%rd1+72];
mul.wide.u32 %rd290,%r206,16;
add.s64 %rd289,%rd291,%rd47;
add.s64 %rd298,%rd289,%rd290;
ld.param.u64 %rd285,[%rd1+160];
mul.wide.u32 %rd284,%r206,16;
cvta.to.global.u64 %rd283,%rd285;
add.s64 %rd297,%rd283,%rd284;
$L__BB0_47:
.pragma "nounroll";
setp.lt.s32 %p66,%r395,1;
@%p66 bra $L__BB0_49;
ld.volatile.v4.u32 {%r399,%r398,%r397,%r396},[%rd298];
$L__BB0_49:
setp.lt.s32 %p67,%r395,513;
@%p67 bra $L__BB0_51;
add.s64 %rd227,%rd298,8192;
ld.volatile.v4.u32 {%r403,%r402,%r401,%r400},[%rd227];
$L__BB0_51:
setp.lt.s32 %p68,%r395,1025;
@%p68 bra $L__BB0_53;
add.s64 %rd228,%rd298,16384;
ld.volatile.v4.u32 {%r407,%r406,%r405,%r404},[%rd228];
$L__BB0_53:
setp.lt.s32 %p69,%r395,1537;
@%p69 bra $L__BB0_55;
add.s64 %rd229,%rd298,24576;
ld.volatile.v4.u32 {%r411,%r410,%r409,%r408},[%rd229];
$L__BB0_55:
setp.lt.s32 %p109,%r395,1;
@%p109 bra $L__BB0_57;
st.global.v4.u32 [%rd297],{%r399,%r398,%r397,%r396};
$L__BB0_57:
setp.lt.s32 %p110,%r395,513;
@%p110 bra $L__BB0_59;
st.global.v4.u32 [%rd297+8192],{%r403,%r402,%r401,%r400};
$L__BB0_59:
setp.lt.s32 %p111,%r395,1025;
@%p111 bra $L__BB0_61;
st.global.v4.u32 [%rd297+16384],{%r407,%r406,%r405,%r404};
$L__BB0_61:
setp.lt.s32 %p112,%r395,1537;
@%p112 bra $L__BB0_63;
st.global.v4.u32 [%rd297+24576],{%r411,%r410,%r409,%r408};
$L__BB0_63:
add.s32 %r81,%r395,-2048;
add.s64 %rd298,%rd298,32768;
add.s64 %rd297,%rd297,32768;
setp.gt.s32 %p74,%r395,2048;
mov.u32 %r395,%r81;
@%p74 bra $L__BB0_47;
$L__BB0_64:
cvt.u64.u32 %rd230,%r206;
and.b64 %rd231,%rd49,-16;
add.s64 %rd57,%rd231,%rd230;
setp.ge.u64 %p75,%rd57,%rd49;
@%p75 bra $L__BB0_66;
ld.param.u64 %rd281,[%rd1+160];
cvta.to.global.u64 %rd280,%rd277;
ld.param.u64 %rd279,[%rd1+72];
add.s64 %rd232,%rd57,%rd47;
cvta.to.global.u64 %rd233,%rd279;
add.s64 %rd234,%rd233,%rd232;
ld.volatile.global.u8 %rs6,[%rd234];
add.s64 %rd236,%rd280,%rd57;
st.global.u8 [%rd236],%rs6;
$L__BB0_66:
cvt.u32.u64 %r316,%rd8;
setp.ne.s32 %p76,%r316,0;
st.global.u64 [%rd9+504],%rd45;
bar.sync 0;
mov.u32 %r428,1;
@%p76 bra $L__BB0_69;
add.s64 %rd278,%rd4,%rd221;
ld.volatile.global.u64 %rd237,[%rd278];
setp.ne.s64 %p77,%rd237,%rd43;
mov.u32 %r428,0;
@%p77 bra $L__BB0_69;
ld.param.u64 %rd238,[%rd1+80];
setp.eq.s64 %p78,%rd46,%rd238;
selp.u32 %r428,1,0,%p78;
$L__BB0_69:
{ 
.reg .pred %p1; 
.reg .pred %p2; 
setp.ne.u32 %p1,%r428,0; 
bar.red.and.pred %p2,0,%p1; 
selp.u32 %r319,1,0,%p2; 
}
setp.ne.s32 %p79,%r319,0;
mov.u32 %r429,0;
@%p79 bra $L__BB0_73;
@%p76 bra $L__BB0_72;
add.s64 %rd239,%rd43,1;
ld.global.u64 %rd240,[%rd9];
sub.s64 %rd241,%rd239,%rd240;
ld.global.u64 %rd242,[%rd9+16];
add.s64 %rd243,%rd241,%rd242;
st.global.u64 [%rd9+16],%rd243;
st.global.u64 [%rd9],%rd239;
$L__BB0_72:
bar.sync 0;
mov.u32 %r429,-1;
$L__BB0_73:
add.s32 %r446,%r429,%r446;
bra.uni $L__BB0_74;
$L__BB0_1:
setp.ne.s32 %p7,%r2,14;
@%p7 bra $L__BB0_7;
setp.ne.s32 %p8,%r204,0;
@%p8 bra $L__BB0_6;
ld.global.u32 %r214,[%rd9+108];
setp.ne.s32 %p9,%r214,0;
@%p9 bra $L__BB0_6;
cvta.to.global.u64 %rd99,%rd5;
ld.volatile.global.u64 %rd100,[%rd99+64];
st.global.u64 [%rd9+88],%rd100;
ld.volatile.global.u64 %rd101,[%rd9+88];
ld.global.u64 %rd10,[%rd9+80];
setp.ge.u64 %p10,%rd10,%rd101;
setp.lt.u64 %p11,%rd10,%rd101;
selp.u32 %r215,1,0,%p11;
st.global.u32 [%rd9+108],%r215;
@%p10 bra $L__BB0_6;
add.s64 %rd102,%rd10,1;
or.b64 %rd103,%rd102,-9223372036854775808;
ld.global.u32 %rd104,[%rd9+104];
ld.param.u32 %r216,[%rd1+28];
cvt.u64.u32 %rd105,%r216;
add.s64 %rd106,%rd105,95;
add.s32 %r217,%r216,31;
and.b32 %r218,%r217,63;
cvt.u64.u32 %rd107,%r218;
sub.s64 %rd108,%rd106,%rd107;
mul.lo.s64 %rd109,%rd108,%rd104;
add.s64 %rd111,%rd99,%rd109;
st.volatile.global.u64 [%rd111+4608],%rd103;
ld.global.u64 %rd112,[%rd9+96];
add.s64 %rd113,%rd112,1;
ld.param.u64 %rd114,[%rd1];
cvta.to.global.u64 %rd115,%rd114;
st.volatile.global.u64 [%rd115+640],%rd113;
fence.acq_rel.sys;
$L__BB0_6:
bar.warp.sync -1;
$L__BB0_7:
setp.eq.s32 %p12,%r2,0;
@%p12 bra $L__BB0_21;
setp.ne.s32 %p14,%r2,12;
mov.pred %p114,0;
@%p14 bra $L__BB0_39;
setp.ne.s32 %p15,%r204,0;
mov.u32 %r221,0;
mov.u32 %r378,%r221;
@%p15 bra $L__BB0_20;
ld.param.u64 %rd117,[%rd1+136];
cvta.to.global.u64 %rd13,%rd117;
mov.u64 %rd116,%globaltimer;
ld.global.u64 %rd292,[%rd9+56];
setp.ne.s64 %p16,%rd292,0;
@%p16 bra $L__BB0_12;
ld.global.u64 %rd118,[%rd9+48];
add.s64 %rd119,%rd118,1;
st.global.u64 [%rd9+48],%rd119;
st.volatile.global.u64 [%rd13+64],%rd119;
st.global.u64 [%rd9+56],%rd116;
mov.u64 %rd292,%rd116;
$L__BB0_12:
ld.global.u64 %rd293,[%rd9+72];
setp.ne.s64 %p17,%rd293,0;
@%p17 bra $L__BB0_18;
ld.global.u64 %rd121,[%rd9+64];
mov.u64 %rd293,0;
sub.s64 %rd122,%rd116,%rd121;
setp.lt.u64 %p18,%rd122,100000;
@%p18 bra $L__BB0_18;
st.global.u64 [%rd9+64],%rd116;
ld.global.u64 %rd123,[%rd9+48];
ld.volatile.global.u64 %rd124,[%rd13];
setp.gt.u64 %p19,%rd124,%rd123;
@%p19 bra $L__BB0_17;
bra.uni $L__BB0_15;
$L__BB0_17:
st.global.u64 [%rd9+72],%rd116;
mov.u64 %rd293,%rd116;
bra.uni $L__BB0_18;
$L__BB0_21:
ld.param.u64 %rd131,[%rd1];
cvta.to.global.u64 %rd18,%rd131;
mov.u64 %rd130,%globaltimer;
$L__BB0_22:
ld.global.u64 %rd132,[%rd9+8];
ld.volatile.global.u64 %rd133,[%rd18+640];
setp.gt.u64 %p27,%rd133,%rd132;
mov.u32 %r229,-1;
vote.sync.all.pred %p28,%p27,%r229;
@%p28 bra $L__BB0_24;
mov.u64 %rd134,%globaltimer;
sub.s64 %rd135,%rd134,%rd130;
setp.gt.u64 %p30,%rd135,19999;
vote.sync.any.pred %p31,%p30,%r229;
mov.pred %p113,0;
@%p31 bra $L__BB0_38;
bra.uni $L__BB0_22;
$L__BB0_24:
ld.param.u8 %rs2,[%rd1+152];
setp.eq.s16 %p32,%rs2,0;
@%p32 bra $L__BB0_29;
ld.param.u64 %rd137,[%rd1+80];
add.s64 %rd138,%rd137,7;
and.b64 %rd139,%rd138,-8;
add.s64 %rd140,%rd139,13;
mul.hi.u64 %rd141,%rd140,-6148914691236517205;
shr.u64 %rd142,%rd141,2;
cvt.u32.u64 %r25,%rd142;
ld.global.u64 %rd20,[%rd9];
mov.u64 %rd136,%globaltimer;
ld.global.u64 %rd143,[%rd9+16];
ld.global.u64 %rd144,[%rd9];
sub.s64 %rd145,%rd144,%rd143;
cvt.u32.u64 %r26,%rd145;
mov.u32 %r235,_ZZ13BarleaseAwaitE6polled;
mad.lo.s32 %r236,%r204,6,%r235;
mov.u32 %r237,31;
mov.u32 %r238,-1;
shfl.sync.idx.b32 %r27|%p33,%r236,%r204,%r237,%r238;
shl.b64 %rd146,%rd141,1;
and.b64 %rd147,%rd146,34359738360;
add.s64 %rd22,%rd7,%rd147;
ld.volatile.global.u64 %rd148,[%rd22];
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd148,16;
shr.b64 %rhs,%rd148,48;
add.u64 %rd149,%lhs,%rhs;
}
and.b64 %rd294,%rd149,9223372036854775807;
$L__BB0_26:
mov.u32 %r361,-1;
min.u32 %r243,%r204,%r25;
mul.wide.u32 %rd151,%r243,8;
add.s64 %rd152,%rd7,%rd151;
ld.volatile.global.u64 %rd25,[%rd152];
add.s32 %r244,%r204,32;
min.u32 %r245,%r244,%r25;
mul.wide.u32 %rd153,%r245,8;
add.s64 %rd154,%rd7,%rd153;
ld.volatile.global.u64 %rd26,[%rd154];
add.s32 %r246,%r204,64;
min.u32 %r247,%r246,%r25;
mul.wide.u32 %rd155,%r247,8;
add.s64 %rd156,%rd7,%rd155;
ld.volatile.global.u64 %rd27,[%rd156];
add.s32 %r248,%r204,96;
min.u32 %r249,%r248,%r25;
mul.wide.u32 %rd157,%r249,8;
add.s64 %rd158,%rd7,%rd157;
ld.volatile.global.u64 %rd28,[%rd158];
ld.volatile.global.u64 %rd159,[%rd22];
mov.u64 %rd150,%globaltimer;
xor.b64 %rd160,%rd25,%rd159;
xor.b64 %rd161,%rd26,%rd159;
or.b64 %rd162,%rd161,%rd160;
xor.b64 %rd163,%rd27,%rd159;
or.b64 %rd164,%rd163,%rd162;
xor.b64 %rd165,%rd28,%rd159;
or.b64 %rd166,%rd165,%rd164;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd159,16;
shr.b64 %rhs,%rd159,48;
add.u64 %rd167,%lhs,%rhs;
}
and.b64 %rd30,%rd167,9223372036854775807;
and.b64 %rd168,%rd166,-281474976710656;
setp.eq.s64 %p34,%rd168,0;
setp.ge.u64 %p35,%rd30,%rd20;
and.pred %p36,%p35,%p34;
sub.s64 %rd169,%rd30,%rd294;
setp.lt.u64 %p37,%rd169,32768;
and.pred %p38,%p37,%p36;
vote.sync.all.pred %p39,%p38,%r361;
@%p39 bra $L__BB0_28;
sub.s64 %rd170,%rd150,%rd136;
setp.gt.u64 %p41,%rd170,499999;
mov.u32 %r252,-1;
vote.sync.any.pred %p42,%p41,%r252;
mov.pred %p113,0;
mov.u64 %rd294,%rd30;
@%p42 bra $L__BB0_38;
bra.uni $L__BB0_26;
$L__BB0_29:
mov.u64 %rd179,%globaltimer;
ld.global.u64 %rd295,[%rd9];
$L__BB0_30:
mov.u64 %rd33,%rd295;
ld.param.v2.u32 {%r257,%r258},[%rd1+88];
cvt.u64.u32 %rd34,%r257;
add.s64 %rd180,%rd33,-1;
and.b64 %rd181,%rd180,-4294967296;
setp.eq.s64 %p44,%rd181,0;
@%p44 bra $L__BB0_32;
rem.u64 %rd296,%rd180,%rd34;
bra.uni $L__BB0_33;
$L__BB0_32:
cvt.u32.u64 %r259,%rd34;
cvt.u32.u64 %r260,%rd180;
rem.u32 %r261,%r260,%r259;
cvt.u64.u32 %rd296,%r261;
$L__BB0_33:
cvt.u64.u32 %rd184,%r258;
add.s64 %rd185,%rd184,95;
add.s32 %r262,%r258,31;
and.b32 %r263,%r262,63;
cvt.u64.u32 %rd186,%r263;
sub.s64 %rd187,%rd185,%rd186;
mul.lo.s64 %rd188,%rd187,%rd296;
add.s64 %rd189,%rd188,4608;
st.global.u64 [%rd9+32],%rd189;
ld.param.v2.u32 {%r264,%r265},[%rd1+88];
cvt.u64.u32 %rd190,%r264;
cvt.u64.u32 %rd191,%r265;
add.s64 %rd192,%rd191,95;
add.s32 %r268,%r265,31;
and.b32 %r269,%r268,63;
cvt.u64.u32 %rd193,%r269;
sub.s64 %rd194,%rd192,%rd193;
mul.lo.s64 %rd195,%rd194,%rd190;
add.s64 %rd196,%rd195,8703;
and.b64 %rd197,%rd196,-4096;
ld.param.u64 %rd198,[%rd1+80];
setp.lt.u64 %p45,%rd198,4096;
selp.b64 %rd199,256,4096,%p45;
add.s64 %rd200,%rd198,%rd199;
add.s64 %rd201,%rd200,-1;
neg.s64 %rd202,%rd199;
and.b64 %rd203,%rd201,%rd202;
mul.lo.s64 %rd204,%rd203,%rd296;
add.s64 %rd205,%rd197,%rd204;
st.global.u64 [%rd9+40],%rd205;
$L__BB0_34:
add.s64 %rd287,%rd188,4608;
add.s64 %rd286,%rd3,%rd287;
mov.u64 %rd206,%globaltimer;
ld.volatile.global.u64 %rd40,[%rd4];
ld.acquire.sys.u64 %rd207,[%rd286];
setp.eq.s64 %p46,%rd207,%rd33;
and.b64 %rd209,%rd40,9223372036854775807;
setp.le.u64 %p47,%rd209,%rd33;
and.pred %p48,%p46,%p47;
mov.u32 %r270,-1;
vote.sync.all.pred %p49,%p48,%r270;
@%p49 bra $L__BB0_37;
sub.s64 %rd210,%rd206,%rd179;
setp.gt.u64 %p51,%rd210,499999;
vote.sync.any.pred %p52,%p51,%r270;
mov.pred %p113,0;
@%p52 bra $L__BB0_38;
mov.b64 {%r274,%r275},%rd40;
mov.u32 %r278,31;
mov.u32 %r279,0;
mov.u32 %r280,-1;
shfl.sync.idx.b32 %r277|%p53,%r275,%r279,%r278,%r280;
shfl.sync.idx.b32 %r276|%p54,%r274,%r279,%r278,%r280;
mov.b64 %rd212,{%r276,%r277};
and.b64 %rd295,%rd212,9223372036854775807;
setp.lt.u64 %p55,%rd33,%rd295;
@%p55 bra $L__BB0_30;
bra.uni $L__BB0_34;
$L__BB0_28:
st.shared.u16 [%r27],%rd25;
shr.u64 %rd171,%rd25,16;
st.shared.u16 [%r27+2],%rd171;
shr.u64 %rd172,%rd25,32;
st.shared.u16 [%r27+4],%rd172;
st.shared.u16 [%r27+192],%rd26;
shr.u64 %rd173,%rd26,16;
st.shared.u16 [%r27+194],%rd173;
shr.u64 %rd174,%rd26,32;
st.shared.u16 [%r27+196],%rd174;
st.shared.u16 [%r27+384],%rd27;
shr.u64 %rd175,%rd27,16;
st.shared.u16 [%r27+386],%rd175;
shr.u64 %rd176,%rd27,32;
st.shared.u16 [%r27+388],%rd176;
st.shared.u16 [%r27+576],%rd28;
shr.u64 %rd177,%rd28,16;
st.shared.u16 [%r27+578],%rd177;
shr.u64 %rd178,%rd28,32;
st.shared.u16 [%r27+580],%rd178;
st.global.u64 [%rd9+24],%rd30;
cvt.u32.u64 %r254,%rd30;
sub.s32 %r255,%r254,%r26;
cvt.u32.u64 %r256,%rd150;
st.global.v2.u32 [%rd9+512],{%r256,%r255};
mov.pred %p113,-1;
bra.uni $L__BB0_38;
$L__BB0_37:
ld.global.u64 %rd213,[%rd9];
ld.global.u64 %rd214,[%rd9+16];
sub.s64 %rd215,%rd213,%rd214;
cvt.u32.u64 %r281,%rd215;
st.global.u64 [%rd9+24],%rd33;
cvt.u32.u64 %r282,%rd33;
sub.s32 %r283,%r282,%r281;
cvt.u32.u64 %r284,%rd206;
st.global.v2.u32 [%rd9+512],{%r284,%r283};
mov.pred %p113,-1;
$L__BB0_38:
setp.eq.s32 %p57,%r204,0;
and.pred %p114,%p57,%p113;
bra.uni $L__BB0_39;
$L__BB0_15:
sub.s64 %rd126,%rd116,%rd292;
ld.param.u64 %rd127,[%rd1+144];
setp.lt.u64 %p20,%rd126,%rd127;
@%p20 bra $L__BB0_18;
bra.uni $L__BB0_16;
$L__BB0_18:
sub.s64 %rd129,%rd116,%rd293;
setp.eq.s64 %p21,%rd293,0;
selp.b64 %rd17,0,%rd129,%p21;
setp.gt.u64 %p22,%rd17,999999;
mov.u32 %r378,4;
@%p22 bra $L__BB0_20;
setp.lt.u64 %p23,%rd17,100000;
ld.param.u8 %rs1,[%rd1+153];
setp.eq.s16 %p24,%rs1,0;
and.pred %p25,%p23,%p24;
selp.b32 %r378,0,2,%p25;
$L__BB0_20:
mov.u32 %r224,31;
mov.u32 %r226,-1;
shfl.sync.idx.b32 %r227|%p26,%r378,%r221,%r224,%r226;
setp.lt.u32 %p114,%r204,%r227;
$L__BB0_39:
selp.u32 %r285,1,0,%p114;
{ 
.reg .pred %p1; 
setp.ne.u32 %p1,%r285,0; 
bar.red.popc.u32 %r446,0,%p1; 
}
and.b32 %r286,%r446,1;
setp.eq.b32 %p58,%r286,1;
mov.pred %p59,0;
xor.pred %p60,%p58,%p59;
not.pred %p61,%p60;
@%p61 bra $L__BB0_74;
ld.param.u8 %rs3,[%rd1+152];
setp.eq.s16 %p62,%rs3,0;
ld.param.u64 %rd42,[%rd1+160];
@%p62 bra $L__BB0_45;
cvt.u32.u64 %r287,%rd8;
cvt.u32.u64 %r288,%rd6;
setp.ge.u32 %p63,%r287,%r288;
@%p63 bra $L__BB0_43;
mov.u32 %r289,_ZZ13BarleaseAwaitE6polled;
add.s32 %r290,%r289,%r1;
ld.shared.u8 %rs4,[%r290];
cvta.to.global.u64 %rd216,%rd42;
add.s64 %rd217,%rd216,%rd8;
st.global.u8 [%rd217],%rs4;
$L__BB0_43:
add.s32 %r291,%r1,512;
setp.ge.u32 %p64,%r291,%r288;
@%p64 bra $L__BB0_74;
mov.u32 %r293,_ZZ13BarleaseAwaitE6polled;
add.s32 %r294,%r293,%r1;
ld.shared.u8 %rs5,[%r294+512];
cvt.u64.u32 %rd218,%r291;
cvta.to.global.u64 %rd219,%rd42;
add.s64 %rd220,%rd219,%rd218;
st.global.u8 [%rd220],%rs5;
$L__BB0_74:
and.b32 %r322,%r446,5;
setp.eq.s32 %p81,%r322,0;
@%p81 bra $L__BB0_1;
cvt.u32.u64 %r323,%rd8;
setp.eq.s32 %p82,%r323,480;
@%p82 bra $L__BB0_76;
bra.uni $L__BB0_91;
$L__BB0_76:
and.b32 %r324,%r446,1;
setp.eq.b32 %p83,%r324,1;
not.pred %p84,%p83;
ld.param.u8 %rs7,[%rd1+152];
setp.eq.s16 %p85,%rs7,0;
or.pred %p86,%p84,%p85;
@%p86 bra $L__BB0_90;
ld.param.u32 %r325,[%rd1+80];
add.s32 %r326,%r325,7;
and.b32 %r327,%r326,-8;
mov.u32 %r328,_ZZ13BarleaseAwaitE6polled;
add.s32 %r329,%r328,%r327;
ld.shared.u64 %rd244,[%r329];
st.global.u64 [%rd9+504],%rd244;
setp.ne.s64 %p87,%rd244,-9223372036854775808;
@%p87 bra $L__BB0_90;
bra.uni $L__BB0_78;
$L__BB0_90:
cvt.u64.u32 %rd261,%r446;
st.global.u64 [%rd9+520],%rd261;
$L__BB0_91:
and.b32 %r338,%r446,1;
setp.eq.b32 %p93,%r338,1;
mov.pred %p94,0;
xor.pred %p95,%p93,%p94;
@%p95 bra $L__BB0_116;
ld.param.u32 %r339,[%rd1+176];
setp.eq.s32 %p96,%r339,0;
@%p96 bra $L__BB0_116;
cvt.u64.u32 %rd83,%r206;
mul.wide.u32 %rd262,%r206,16;
add.s64 %rd84,%rd262,16384;
mov.u32 %r463,0;
cvt.u32.u64 %r343,%rd83;
$L__BB0_94:
mov.b64 %rd276,BarleaseAwait_param_0;
mul.wide.u32 %rd263,%r463,32;
add.s64 %rd264,%rd276,%rd263;
ld.param.u64 %rd265,[%rd264+208];
cvta.to.global.u64 %rd86,%rd265;
ld.param.u64 %rd87,[%rd264+192];
ld.param.u64 %rd88,[%rd264+216];
shr.u64 %rd266,%rd88,4;
cvt.u32.u64 %r342,%rd266;
sub.s32 %r480,%r342,%r343;
setp.lt.s32 %p97,%r480,1;
@%p97 bra $L__BB0_113;
add.s64 %rd303,%rd86,%rd84;
shl.b64 %rd267,%rd83,4;
add.s64 %rd304,%rd87,%rd267;
$L__BB0_96:
.pragma "nounroll";
setp.lt.s32 %p98,%r480,1;
@%p98 bra $L__BB0_98;
ld.volatile.v4.u32 {%r399,%r398,%r397,%r396},[%rd304];
$L__BB0_98:
setp.lt.s32 %p99,%r480,513;
@%p99 bra $L__BB0_100;
add.s64 %rd269,%rd304,8192;
ld.volatile.v4.u32 {%r403,%r402,%r401,%r400},[%rd269];
$L__BB0_100:
setp.lt.s32 %p100,%r480,1025;
@%p100 bra $L__BB0_102;
add.s64 %rd270,%rd304,16384;
ld.volatile.v4.u32 {%r407,%r406,%r405,%r404},[%rd270];
$L__BB0_102:
setp.lt.s32 %p101,%r480,1537;
@%p101 bra $L__BB0_104;
add.s64 %rd271,%rd304,24576;
ld.volatile.v4.u32 {%r411,%r410,%r409,%r408},[%rd271];
$L__BB0_104:
add.s64 %rd93,%rd303,-16384;
@%p98 bra $L__BB0_106;
st.global.v4.u32 [%rd93],{%r399,%r398,%r397,%r396};
$L__BB0_106:
@%p99 bra $L__BB0_108;
st.global.v4.u32 [%rd93+8192],{%r403,%r402,%r401,%r400};
$L__BB0_108:
@%p100 bra $L__BB0_110;
st.global.v4.u32 [%rd93+16384],{%r407,%r406,%r405,%r404};
$L__BB0_110:
@%p101 bra $L__BB0_112;
st.global.v4.u32 [%rd93+24576],{%r411,%r410,%r409,%r408};
$L__BB0_112:
add.s32 %r186,%r480,-2048;
add.s64 %rd304,%rd304,32768;
add.s64 %rd303,%rd303,32768;
setp.gt.s32 %p106,%r480,2048;
mov.u32 %r480,%r186;
@%p106 bra $L__BB0_96;
$L__BB0_113:
and.b64 %rd272,%rd88,-16;
add.s64 %rd96,%rd272,%rd83;
setp.ge.u64 %p107,%rd96,%rd88;
@%p107 bra $L__BB0_115;
cvta.to.global.u64 %rd273,%rd87;
add.s64 %rd274,%rd273,%rd96;
ld.volatile.global.u8 %rs8,[%rd274];
add.s64 %rd275,%rd86,%rd96;
st.global.u8 [%rd275],%rs8;
$L__BB0_115:
add.s32 %r463,%r463,1;
ld.param.u32 %r360,[%rd1+176];
setp.lt.u32 %p108,%r463,%r360;
@%p108 bra $L__BB0_94;
$L__BB0_116:
ret;
$L__BB0_78:
cvt.u64.u32 %rd58,%r211;
ld.global.u64 %rd59,[%rd9+24];
add.s64 %rd245,%rd59,-1;
and.b64 %rd246,%rd245,-4294967296;
setp.eq.s64 %p88,%rd246,0;
@%p88 bra $L__BB0_80;
rem.u64 %rd299,%rd245,%rd58;
bra.uni $L__BB0_81;
$L__BB0_80:
cvt.u32.u64 %r330,%rd58;
cvt.u32.u64 %r331,%rd245;
rem.u32 %r332,%r331,%r330;
cvt.u64.u32 %rd299,%r332;
$L__BB0_81:
cvt.u64.u32 %rd251,%r212;
add.s64 %rd252,%rd251,95;
add.s32 %r333,%r212,31;
and.b32 %r334,%r333,63;
cvt.u64.u32 %rd253,%r334;
sub.s64 %rd63,%rd252,%rd253;
mul.lo.s64 %rd64,%rd299,%rd63;
add.s64 %rd254,%rd3,%rd64;
add.s64 %rd250,%rd254,4608;
ld.acquire.sys.u64 %rd300,[%rd250];
setp.eq.s64 %p89,%rd300,%rd59;
@%p89 bra $L__BB0_83;
bra.uni $L__BB0_82;
$L__BB0_83:
add.s64 %rd255,%rd4,%rd64;
ld.volatile.global.u64 %rd301,[%rd255+4616];
ld.volatile.global.u64 %rd72,[%rd255+4624];
ld.volatile.global.u64 %rd73,[%rd255+4632];
mov.u64 %rd300,%rd59;
bra.uni $L__BB0_84;
$L__BB0_82:
mov.u64 %rd301,0;
$L__BB0_84:
ld.global.u64 %rd256,[%rd9+24];
setp.ne.s64 %p90,%rd300,%rd256;
@%p90 bra $L__BB0_90;
add.s64 %rd79,%rd300,-1;
and.b64 %rd257,%rd79,-4294967296;
setp.eq.s64 %p91,%rd257,0;
@%p91 bra $L__BB0_87;
rem.u64 %rd302,%rd79,%rd58;
bra.uni $L__BB0_88;
$L__BB0_87:
cvt.u32.u64 %r335,%rd58;
cvt.u32.u64 %r336,%rd79;
rem.u32 %r337,%r336,%r335;
cvt.u64.u32 %rd302,%r337;
$L__BB0_88:
mul.lo.s64 %rd258,%rd302,%rd63;
add.s64 %rd259,%rd4,%rd258;
ld.volatile.global.u64 %rd260,[%rd259+4608];
setp.ne.s64 %p92,%rd260,%rd300;
@%p92 bra $L__BB0_90;
st.global.u64 [%rd9+504],%rd301;
bra.uni $L__BB0_90;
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
